"""What a `load` did."""

from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class FileOutcome:
    path: str
    action: str
    """`loaded`, `replaced` (the rows of its earlier content went) or `skipped`."""
    rows: int


@dataclass(frozen=True, repr=False)
class Loaded:
    table: str
    files: tuple[FileOutcome, ...]
    rows_added: int
    rows_removed: int
    rows: int
    """In the table now."""
    notes: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        whole = asdict(self)
        return whole | {"files": list(whole["files"]), "notes": list(self.notes)}

    def __repr__(self) -> str:
        skipped = sum(file.action == "skipped" for file in self.files)
        read = len(self.files) - skipped
        parts = [f"Loaded {_count(self.rows_added, 'row')} from {_count(read, 'file')}"] * bool(
            read
        )
        if self.rows_removed:
            parts.append(f"Removed {_count(self.rows_removed, 'earlier row')}")
        if skipped:
            parts.append(f"Skipped {_count(skipped, 'file')} already loaded")
        return ". ".join([*parts, f"{self.table} has {_count(self.rows, 'row')}."])


def _count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * (number != 1)}"
