"""`segments`."""

from sqlkpi.analysis.gain import check_ranking
from sqlkpi.analysis.search.asking import ask_to_search
from sqlkpi.analysis.tree import Pruning
from sqlkpi.api.answer import Answer
from sqlkpi.api.opened import Opened
from sqlkpi.cells.dimensions import By
from sqlkpi.errors import UsageError
from sqlkpi.query.gain import RANKINGS
from sqlkpi.results.segments import Segments


class Searching(Opened):
    def segments(
        self,
        by: By | None = None,
        *,
        top: int | None = None,
        min_n: float | None = None,
        depth: int | None = None,
        alpha: float = 0.05,
        bins: int | None = None,
    ) -> Answer[Segments]:
        """The best and the worst segments of up to `depth` (3) conditions, by impact.

        `top` keeps that many of the best and as many of the worst. A segment has at least
        `min_n` (30) rows, and noise gives any segment with probability at most `alpha`.
        """
        from sqlkpi.analysis.search.scanning import FEWEST_ROWS, MOST_CONDITIONS
        from sqlkpi.analysis.search.segments import Search, find_segments

        Pruning(top, min_n)
        check_ranking(RANKINGS[0], alpha)
        if depth is not None and depth not in range(1, MOST_CONDITIONS + 1):
            raise UsageError(f"--depth takes a number from 1 to {MOST_CONDITIONS}.")
        fewest = FEWEST_ROWS if min_n is None else min_n
        search = Search(top, fewest, depth or MOST_CONDITIONS, alpha)
        with self.scope.asking() as reader:
            question = ask_to_search("segments", reader, self.scope.kpi_text(), by, bins)
            return self._answer(find_segments(question, search))
