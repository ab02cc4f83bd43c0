"""Who converts, and why did it change? Start with `sqlkpi.open`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sqlkpi.errors import Error, InputError, LimitError, LockedError, UsageError

if TYPE_CHECKING:
    from sqlkpi.api.answer import Answer
    from sqlkpi.api.dataset import Dataset, open
    from sqlkpi.api.loading import load
    from sqlkpi.api.model import Model, load_model
    from sqlkpi.jobs.demo import demo
    from sqlkpi.jobs.init import init
    from sqlkpi.jobs.run import run

__version__ = "0.1.0"
__all__ = [
    "Answer",
    "Dataset",
    "Error",
    "InputError",
    "LimitError",
    "LockedError",
    "Model",
    "UsageError",
    "demo",
    "init",
    "load",
    "load_model",
    "open",
    "run",
]

# Imported on first use, so that each command starts with only what it needs.
_HOMES = {
    "Answer": "api.answer",
    "Dataset": "api.dataset",
    "open": "api.dataset",
    "load": "api.loading",
    "Model": "api.model",
    "load_model": "api.model",
    "demo": "jobs.demo",
    "init": "jobs.init",
    "run": "jobs.run",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sqlkpi' has no attribute {name!r}")
    return getattr(import_module(f"sqlkpi.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
