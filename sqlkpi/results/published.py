"""What `publish` made, or `unpublish` removed."""

from dataclasses import asdict, dataclass

from sqlkpi.results.base import Record, Result


@dataclass(frozen=True)
class PublishedObject:
    name: str
    kind: str
    """view, table or macro."""
    database: str
    holds: str


@dataclass(frozen=True, kw_only=True)
class Published(Result):
    verb = "published"
    fields = ("name", "kind", "database", "holds")

    objects: tuple[PublishedObject, ...]
    action: str = "Published in"

    def records(self) -> list[Record]:
        return [asdict(each) for each in self.objects]
