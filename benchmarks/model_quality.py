"""Held-out quality of `train` with default settings, beside a grid-searched one-hot tree.

    python -m benchmarks.model_quality [FOLDER]

FOLDER holds online_shoppers.csv, titanic.csv and bank.csv (default: $SQLKPI_REAL_DATA). Every
fourth row is tested on, and the others are trained on.
"""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import sqlkpi
from sqlkpi.jobs.samples import shop_visits

Task = tuple[str, pd.DataFrame, pd.Series]
_GRID = {"max_depth": [2, 3, 4, 6, 8, 12], "min_samples_leaf": [1, 5, 20, 50]}


def public_sets(folder: Path) -> Iterator[Task]:
    shoppers = pd.read_csv(folder / "online_shoppers.csv")
    yield "online_shoppers", shoppers.drop(columns="Revenue"), shoppers["Revenue"].astype(int)
    titanic = pd.read_csv(folder / "titanic.csv")
    left_out = ["Survived", "PassengerId", "Name", "Ticket", "Cabin"]
    yield "titanic", titanic.drop(columns=left_out), titanic["Survived"]
    bank = pd.read_csv(folder / "bank.csv", sep=";")
    yield "bank", bank.drop(columns="y"), (bank["y"] == "yes").astype(int)


def other_sets() -> Iterator[Task]:
    for name in ("breast_cancer", "wine", "digits", "diabetes"):
        rows, outcome = getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
        yield name, rows, outcome.astype(str) if name in ("wine", "digits") else outcome
    visits = shop_visits(20_000)
    yield "shop visits", visits.iloc[:, 2:7], visits["converted"]
    numbers, outcome = datasets.make_classification(
        4000, 15, n_informative=6, flip_y=0.1, random_state=1
    )
    yield "generated numbers", pd.DataFrame(numbers).add_prefix("x"), pd.Series(outcome)
    yield "generated labels", *_labels_with_noise(8000)
    yield "generated pairs", *_only_in_pairs(4000)


def _labels_with_noise(n: int) -> tuple[pd.DataFrame, pd.Series]:
    """Skewed labels. Two of the columns, one with 300 values, tell nothing."""
    random, rows, log_odds = np.random.default_rng(2), pd.DataFrame(), np.full(n, -1.5)
    for at, (count, effect) in enumerate([(4, 0.7), (15, 0.5), (200, 0.6), (20, 0), (300, 0)]):
        shares = 1 / np.arange(1, count + 1)
        drawn = random.choice(count, n, p=shares / shares.sum())
        rows[f"label_{at}"] = [f"v{each}" for each in drawn]
        log_odds += random.normal(0, effect, count)[drawn]
    return rows, pd.Series(random.random(n) < 1 / (1 + np.exp(-log_odds))).astype(int)


def _only_in_pairs(n: int) -> tuple[pd.DataFrame, pd.Series]:
    """Each pair of the first two labels has a rate of its own."""
    random = np.random.default_rng(3)
    drawn = random.integers(0, 6, (n, 4))
    rates = random.uniform(0.05, 0.6, (6, 6))[drawn[:, 0], drawn[:, 1]]
    rows = pd.DataFrame(np.array(list("abcdef"))[drawn]).add_prefix("label_")
    return rows, pd.Series(random.random(n) < rates).astype(int)


def score(fitted, rows: pd.DataFrame, outcome: pd.Series) -> float:
    """AUC, averaged over the classes; R² for a number."""
    if not hasattr(fitted, "predict_proba"):
        return r2_score(outcome, fitted.predict(rows))
    chances = fitted.predict_proba(rows)
    return roc_auc_score(
        outcome, chances[:, 1] if chances.shape[1] == 2 else chances, multi_class="ovr"
    )


def ours(rows: pd.DataFrame, outcome: pd.Series) -> tuple[float, int]:
    is_test = np.arange(len(rows)) % 4 == 3
    model = sqlkpi.open(rows.assign(outcome=outcome)[~is_test], "outcome").train()
    return score(model.to_sklearn(), rows[is_test], outcome[is_test]), len(model.rows)


def grid_searched(rows: pd.DataFrame, outcome: pd.Series) -> float:
    is_test, encoded = np.arange(len(rows)) % 4 == 3, pd.get_dummies(rows).astype(float)
    tree, scoring = DecisionTreeClassifier(criterion="entropy", random_state=0), "roc_auc_ovr"
    if outcome.dtype == float:
        tree, scoring = DecisionTreeRegressor(random_state=0), "r2"
    search = GridSearchCV(tree, _GRID, scoring=scoring).fit(encoded[~is_test], outcome[~is_test])
    return score(search.best_estimator_, encoded[is_test], outcome[is_test])


def main(folder: str | None) -> None:
    print(f"{'':<20}{'sqlkpi':>8}{'leaves':>8}{'grid-searched':>15}")
    for name, rows, outcome in (*(public_sets(Path(folder)) if folder else ()), *other_sets()):
        found, leaves = ours(rows, outcome)
        print(f"{name:<20}{found:8.3f}{leaves:8}{grid_searched(rows, outcome):15.3f}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else os.environ.get("SQLKPI_REAL_DATA"))
