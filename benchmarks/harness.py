"""Times contenders side by side, each in a process of its own, and prints ratios."""

import multiprocessing
import resource
import statistics
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mb: float
    answer: Any


def _peak_mb() -> float:
    # On Linux ru_maxrss starts from the parent's peak, while VmHWM is this process's own.
    status = Path("/proc/self/status")
    if not status.exists():
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    line = next(each for each in status.read_text().splitlines() if each.startswith("VmHWM"))
    return int(line.split()[1]) / 1024


def _timed(work: Callable[[], Any]) -> Timing:
    started = time.perf_counter()
    answer = work()
    return Timing(time.perf_counter() - started, _peak_mb(), answer)


def race(
    contenders: Mapping[str, Callable[[], Any]], *, rounds: int = 5, warm_up: bool = True
) -> dict[str, Timing]:
    """Median time of each contender: a module-level function, or a `partial` of one.

    They take turns, so that a slow moment on the machine falls on all. The warm-up round pays for
    imports and fills the disk cache.
    """
    spawn = multiprocessing.get_context("spawn")
    pools = {name: ProcessPoolExecutor(1, spawn) for name in contenders}
    runs: dict[str, list[Timing]] = {name: [] for name in contenders}
    try:
        for _ in range(rounds + warm_up):
            for name, work in contenders.items():
                runs[name].append(pools[name].submit(_timed, work).result())
    finally:
        for pool in pools.values():
            pool.shutdown()
    return {
        name: Timing(
            statistics.median(t.seconds for t in found[warm_up:]),
            found[-1].peak_mb,
            found[-1].answer,
        )
        for name, found in runs.items()
    }


def report(title: str, timings: Mapping[str, Timing]) -> None:
    """The ratio is the first contender's time over each one's: under 1, the first is faster."""
    print(f"\n{title}")
    first = next(iter(timings.values()))
    for name, timing in timings.items():
        ratio = "" if timing is first else f"  ratio {first.seconds / timing.seconds:6.2f}"
        print(f"  {name:<28}{timing.seconds:9.3f} s{timing.peak_mb:8.0f} MB{ratio}", flush=True)
