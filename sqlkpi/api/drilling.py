"""`tree` and `gain`."""

from sqlkpi.analysis.gain import rank
from sqlkpi.analysis.tree import Pruning, best_order, grow
from sqlkpi.api.answer import Answer
from sqlkpi.api.opened import Opened
from sqlkpi.cells.dimensions import By
from sqlkpi.cells.question import ask
from sqlkpi.results.gain import Gain
from sqlkpi.results.tree import Tree


class Drilling(Opened):
    def tree(
        self,
        by: By | None = None,
        *,
        bins: int | None = None,
        top: int | None = None,
        min_n: float | None = None,
        depth: int | None = None,
    ) -> Answer[Tree]:
        """The KPI for every segment, split by the dimensions in the order given.

        `top` and `min_n` fold the other values under each node into one "other" node.
        """
        pruning = Pruning(top, min_n, depth)
        with self.scope.asking() as reader:
            question = ask(reader, self.scope.kpi_text(), by, bins=bins, is_one_grouping=True)
            return self._answer(grow(best_order(question) if by is None else question, pruning))

    def gain(
        self,
        by: By | None = None,
        *,
        rank_by: str = "adjusted_gain",
        alpha: float = 0.05,
        bins: int | None = None,
        top: int | None = None,
    ) -> Answer[Gain]:
        """Dimensions ranked by how much they tell about the outcome."""
        top = Pruning(top).top
        with self.scope.asking() as reader:
            question = ask(reader, self.scope.kpi_text(), by, bins=bins)
            ranked = rank(question, choose=by is None, rank_by=rank_by, alpha=alpha, top=top)
            return self._answer(ranked)
