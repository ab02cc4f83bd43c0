"""`train`."""

from dataclasses import replace as changed
from typing import TYPE_CHECKING, Any

from sqlkpi.analysis.choosing import named_or_chosen
from sqlkpi.api.opened import Opened
from sqlkpi.cells.dimensions import By, parse_dimensions
from sqlkpi.cells.question import Question
from sqlkpi.cells.reader import Reader
from sqlkpi.errors import require_number

if TYPE_CHECKING:
    from sqlkpi.api.model import Model


class Training(Opened):
    def train(
        self,
        by: By | None = None,
        *,
        db: Any = None,
        name: str = "kpi",
        replace: bool = False,
        depth: int | None = None,
        min_n: float | None = None,
        no_prune: bool = False,
        split: str | None = None,
        bins: int | None = None,
        cells: int | None = None,
    ) -> "Model":
        """A decision tree that predicts the KPI, scored on held-out rows.

        It is stored in `db`, which for a DuckDB file is the source itself; `db=False` stores
        nothing. `split` holds out by "rows", "unit" or "time". Large data is merged into at most
        `cells` cells.
        """
        from sqlkpi.api.model import Model, training_queries
        from sqlkpi.model.growing import Size
        from sqlkpi.model.training import train, verdict
        from sqlkpi.results.model import Trained
        from sqlkpi.store.database import default_db
        from sqlkpi.store.training import store_trained

        require_number("--depth", depth, 0)
        require_number("--min-n", min_n, 0, whole=False)
        require_number("--cells", cells, 2)
        with self.scope.asking() as reader:
            question = self._question(reader, by, bins)
            model = train(question, Size(depth, min_n, not no_prune), split, cells)
            notes = (*reader.notes, *verdict(model))
        queries = training_queries(model, self.scope)
        trained = Trained(kpi=model.kpi, model=model, notes=notes, queries=queries)
        db = default_db(self.scope.source) if db is None else None if db is False else db
        if db is not None:
            trained = store_trained(self.scope.source, db, name, trained, replace=replace)
        return Model(trained, self.scope, db, name)

    def _question(self, reader: Reader, by: By | None, bins: int | None) -> Question:
        """The tree finds its own cuts, so numbers come in ranges only if `bins` asks for them."""
        # Uncut, a single dimension would be grouped by however many values it has.
        is_uncut = bins is None and by is not None and len(parse_dimensions(reader, by)) > 1
        also = [] if reader.time is None else [reader.time]
        kpi = self.scope.kpi_text()
        question = named_or_chosen(reader, kpi, by, bins=0 if is_uncut else bins, also=also)
        if bins is not None:
            return question
        return question.about([changed(each, edges=None) for each in question.dimensions])
