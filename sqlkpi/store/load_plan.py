"""Decides, by content and by path, which files a load reads and whose rows it removes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sqlkpi.errors import InputError, UsageError
from sqlkpi.store.load_ledger import LoadedFile

ON_CHANGE = ("replace", "add")


@dataclass(frozen=True)
class LoadRequest:
    table: str
    append: bool = False
    replace: bool = False
    on_change: str | None = None

    def __post_init__(self) -> None:
        if not self.table.strip() or "\0" in self.table or self.table.lower().startswith("_sqlkpi"):
            raise UsageError("--table takes a name that does not start with _sqlkpi.")
        if self.append and self.replace:
            raise UsageError("Give --append or --replace, not both.")
        if self.on_change not in (None, *ON_CHANGE):
            raise UsageError("--on-change takes replace or add.")
        if self.on_change and not self.append:
            raise UsageError("--on-change goes with --append.")


@dataclass(frozen=True)
class Plan:
    new: list[Path] = field(default_factory=list)
    outdated: list[LoadedFile] = field(default_factory=list)
    renamed: list[tuple[LoadedFile, Path]] = field(default_factory=list)


def plan_load(
    paths: Sequence[Path],
    digest_of: Callable[[Path], str],
    loaded: Sequence[LoadedFile],
    on_change: str | None,
) -> Plan:
    if len(paths) == 1 and not loaded:
        # Without waiting for the digest, which is then worked out while the rows load.
        return Plan(list(paths))
    given = {digest_of(path): path for path in reversed(paths)}
    known = {file.digest for file in loaded}
    plan = Plan([p for p in paths if digest_of(p) not in known and given[digest_of(p)] == p])
    changed = {known_as(path) for path in plan.new}
    for file in loaded:
        if file.path not in changed:
            continue
        if file.digest in given:
            # As when today.csv became yesterday.csv: its rows stay, under the new name.
            plan.renamed.append((file, given[file.digest]))
        elif on_change is None:
            raise InputError(
                f"{file.path} was loaded before and has changed since. Nothing was written. "
                "Use --on-change replace to swap its earlier rows for the new ones, or "
                "--on-change add to keep both."
            )
        elif on_change == "replace":
            plan.outdated.append(file)
    return plan


def known_as(path: Path) -> str:
    return str(path.resolve())
