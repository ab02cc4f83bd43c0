"""Runs wise-pizza on one case for `why_planted`, in an environment that need not have sqlkpi."""

import json
import sys


def main():
    import pandas as pd
    from wise_pizza import explain_changes_in_average

    path, first_day_after, causes, *dimensions = sys.argv[1:]
    table = pd.read_csv(path)
    is_after = table["day"] >= first_day_after
    before, after = (
        table[rows].groupby(dimensions, as_index=False)[["orders", "visits"]].sum()
        for rows in (~is_after, is_after)
    )
    found = explain_changes_in_average(
        before,
        after,
        dims=dimensions,
        total_name="orders",
        size_name="visits",
        max_segments=int(causes),
        max_depth=3,
        how="totals",
    )
    segments = [each["segment"] for each in found.segments][: int(causes)]
    print(json.dumps([["any", {k: v for k, v in s.items() if k in dimensions}] for s in segments]))


if __name__ == "__main__":
    main()
