"""What each group of `Dataset`'s verbs builds on."""

from typing import TypeVar

from sqlkpi.api.answer import Answer
from sqlkpi.cells.scope import Scope
from sqlkpi.results.base import Result

R = TypeVar("R", bound=Result)


class Opened:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope

    def _answer(self, result: R) -> Answer[R]:
        source = self.scope.source
        return Answer(result, source.engine.dialect, getattr(source, "unshareable", None))
