"""`segments`."""

from sqlkpi.api.answer import Answer
from sqlkpi.api.opened import Opened
from sqlkpi.cells.dimensions import By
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

        `top` keeps that many of the best and as many of the worst.
        """
        raise NotImplementedError
