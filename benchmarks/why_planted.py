"""How often `why` names planted causes exactly, and how often it names any in a quiet period.

python -m benchmarks.why_planted [--cases 180] [--quiet 200] [--wise-pizza PYTHON]
"""

import argparse
import json
import resource
import subprocess
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import sqlkpi
from benchmarks.why_cases import AFTER, BEFORE, KPI, NOISES, SIZES, TRAFFIC, make_case

CLEAR = 8
"""A cause this many standard errors above the noise must be found. A weaker one may be."""
MIXES = (
    *(("rate",), ("rate", "rate"), ("rate", "rate", "rate")),
    *(("mix",), ("mix", "mix"), ("rate", "mix"), ("rate", "rate", "mix")),
)
WIDE = {"city": 200, **{name: SIZES[name] for name in ("device", "channel", "browser", "member")}}
_PEER_BYTES = 4 * 2**30
_PEER_SECONDS = 120


def answer(case, kpi=KPI):
    with sqlkpi.open(case.table, kpi, time="day") as visits:
        return visits.why(case.dimensions, before=BEFORE, after=AFTER)


def named(case, kpi=KPI):
    return {(row["kind"], frozenset(row["segment"].items())) for row in answer(case, kpi).rows}


def tally(case, found, *, with_kind=True):
    def key(kind, segment):
        return (kind, segment) if with_kind else segment

    found = {key(*each) for each in found}
    planted = {key(cause.kind, cause.segment): cause.errors for cause in case.causes}
    clear = {each for each, errors in planted.items() if errors >= CLEAR}
    return Counter(hit=len(found & clear), missed=len(clear - found), wrong=len(found - {*planted}))


def f1(counts):
    return 2 * counts["hit"] / max(2 * counts["hit"] + counts["missed"] + counts["wrong"], 1)


def planted_case(number, **options):
    """The first draw in which every cause is clear, or else the twentieth."""
    kinds, visits = MIXES[number % len(MIXES)], TRAFFIC[number % len(TRAFFIC)]
    for draw in range(20):
        case = make_case([number, draw], kinds, visits, **options)
        if all(cause.errors >= CLEAR for cause in case.causes):
            break
    return case


def wise_pizza(python, case):
    """Told the number of causes. A run that fails or passes a cap names nothing."""

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (_PEER_BYTES, _PEER_BYTES))
        # CPU time, so that a busy machine does not count against it.
        resource.setrlimit(resource.RLIMIT_CPU, (_PEER_SECONDS, _PEER_SECONDS))

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "case.csv"
        case.table.to_csv(path, index=False)
        script = Path(__file__).with_name("why_wise_pizza.py")
        call = [python, "-I", script, path, AFTER[:10], str(len(case.causes)), *case.dimensions]
        try:
            done = subprocess.run(call, capture_output=True, check=True, preexec_fn=cap)
        except subprocess.SubprocessError as error:
            print(f"  wise-pizza failed: {getattr(error, 'stderr', b'')[-200:] or error}")
            return set()
    found = json.loads(done.stdout.splitlines()[-1])
    return {(kind, frozenset(segment.items())) for kind, segment in found}


def show(title, counts):
    detail = ", ".join(f"{counts[name]} {name}" for name in ("hit", "missed", "wrong"))
    print(f"  {title:<38} F1 {f1(counts):.3f}  ({detail})", flush=True)


def planted(cases):
    print(f"Planted causes, {cases} cases: the kind and the segment must both match")
    groups = defaultdict(Counter)
    for number in range(cases):
        case = planted_case(number)
        counts = tally(case, named(case))
        kinds = " and ".join(sorted({cause.kind for cause in case.causes}))
        for group in ("all", kinds, f"{TRAFFIC[number % len(TRAFFIC)]:>9,} visits a week"):
            groups[group] += counts
    for group in sorted(groups):
        show(group, groups[group])
    for title, options in (
        ("a 200-value dimension", {"sizes": WIDE}),
        ("on top of a 15% fall everywhere", {"everywhere": 0.85}),
        ("with cell-by-day noise", {"noise": "cell by day"}),
    ):
        more = (planted_case(number, **options) for number in range(cases // 4))
        show(f"{title} ({cases // 4})", sum((tally(c, named(c)) for c in more), Counter()))


def quiet(periods, kpi):
    print(f"Quiet periods of {kpi}, {periods} of each kind")
    print(f"  {'':<16}{'cause named':>12}{'overall p <= 0.05':>20}{'<= 0.01':>10}")
    for at, noise in enumerate(NOISES):
        cases = (make_case([at, n, 1], (), TRAFFIC[n % 3], noise) for n in range(periods))
        answers = [answer(case, kpi) for case in cases]
        alarms = sum(bool(each.rows) for each in answers)
        loose, strict = (sum(each.p_value <= alpha for each in answers) for alpha in (0.05, 0.01))
        print(f"  {noise:<16}{alarms:>12}{loose:>20}{strict:>10}", flush=True)


def beside(python, cases):
    print(f"Beside wise-pizza, {cases} cases: only the segment must match")
    ours, theirs = Counter(), Counter()
    for case in map(planted_case, range(cases)):
        ours += tally(case, named(case), with_kind=False)
        theirs += tally(case, wise_pizza(python, case), with_kind=False)
    show("sqlkpi", ours)
    show("wise-pizza", theirs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=210)
    parser.add_argument("--quiet", type=int, default=200, help="periods for each kind of noise")
    parser.add_argument("--quiet-kpi", default=KPI, help="of visits, orders and revenue")
    parser.add_argument("--wise-pizza", metavar="PYTHON", help="an interpreter that has it")
    parser.add_argument("--peer-cases", type=int, default=42)
    asked = parser.parse_args()
    if asked.cases:
        planted(asked.cases)
    if asked.quiet:
        quiet(asked.quiet, asked.quiet_kpi)
    if asked.wise_pizza:
        beside(asked.wise_pizza, asked.peer_cases)


if __name__ == "__main__":
    main()
