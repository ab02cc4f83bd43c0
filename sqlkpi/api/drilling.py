"""`tree` and `gain`."""

from sqlkpi.analysis.gain import check_ranking, rank
from sqlkpi.analysis.search.asking import ask_to_grow
from sqlkpi.analysis.tree import Pruning, best_order, grow
from sqlkpi.api.answer import Answer
from sqlkpi.api.opened import Opened
from sqlkpi.cells.dimensions import By
from sqlkpi.cells.question import ask
from sqlkpi.errors import UsageError
from sqlkpi.results.gain import Gain
from sqlkpi.results.tree import Tree


class Drilling(Opened):
    def tree(
        self,
        by: By | None = None,
        *,
        auto: bool = False,
        first: By | None = None,
        rank_by: str = "adjusted_gain",
        alpha: float = 0.05,
        bins: int | None = None,
        top: int | None = None,
        min_n: float | None = None,
        depth: int | None = None,
    ) -> Answer[Tree]:
        """The KPI for every segment, split by the dimensions in the order given.

        `top` and `min_n` fold the other values under each node into one "other" node.

        With `auto`, each node below the levels in `first` splits on the best of `by` by `rank_by`.
        Values that do not differ are merged, and a split must be significant at `alpha`.
        An `alpha` of 1 gives ID3: a branch for each value, down to pure nodes.
        """
        pruning = Pruning(top, min_n, depth)
        check_ranking(rank_by, alpha)
        if auto:
            from sqlkpi.analysis.search.auto_tree import grow_automatically
            from sqlkpi.analysis.search.growing import Growth

            with self.scope.asking() as reader:
                question, fixed = ask_to_grow(reader, self.scope.kpi_text(), by, first, bins, alpha)
                growth = Growth(fixed, rank_by, alpha, pruning)
                return self._answer(grow_automatically(question, growth))
        if first is not None or rank_by != "adjusted_gain" or alpha != 0.05:
            raise UsageError("--first, --rank-by and --alpha steer --auto. Add it, or drop them.")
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
