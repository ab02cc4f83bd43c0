"""`train` and `predict` beside scikit-learn on the rows and one LightGBM tree, with reading."""

import pickle
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.harness import race, report
from benchmarks.tables import Shape

_LEAVES = 256


def _read(shape: Shape, path: Path) -> Any:
    import pandas as pd

    labels = [name for name in shape.dimensions if name not in shape.numeric]
    return pd.read_parquet(path, columns=[*shape.dimensions, "converted"], read_dictionary=labels)


def _categories(rows: Any) -> dict[str, Any]:
    return {name: rows[name].cat.categories for name in rows.select_dtypes("category")}


def _coded(rows: Any, categories: dict[str, Any]) -> Any:
    codes = {name: rows[name].cat.set_categories(c).cat.codes for name, c in categories.items()}
    return rows.assign(**codes).drop(columns="converted").to_numpy("float32")


def train_sqlkpi(shape: Shape, folder: Path) -> None:
    import sqlkpi

    with sqlkpi.open(shape.parquet(), kpi="converted") as visits:
        visits.train(shape.dimensions, db=folder / "model.duckdb", replace=True)


def train_scikit_learn(shape: Shape, folder: Path) -> None:
    from sklearn.tree import DecisionTreeClassifier

    rows = _read(shape, shape.parquet())
    tree = DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=_LEAVES, random_state=0)
    tree.fit(_coded(rows, _categories(rows)), rows["converted"])
    (folder / "scikit-learn.pickle").write_bytes(pickle.dumps((tree, _categories(rows))))


def train_lightgbm(shape: Shape, folder: Path) -> None:
    import lightgbm

    rows = _read(shape, shape.parquet())
    settings = {"objective": "binary", "num_leaves": _LEAVES, "verbose": -1}
    data = lightgbm.Dataset(rows[shape.dimensions], rows["converted"])
    lightgbm.train(settings, data, num_boost_round=1).save_model(folder / "lightgbm.txt")


def predict_sqlkpi(shape: Shape, folder: Path) -> None:
    import sqlkpi

    model = sqlkpi.load_model(folder / "model.duckdb")
    (folder / "ours.duckdb").unlink(missing_ok=True)
    model.predict(shape.parquet(), db=folder / "ours.duckdb", into="scores", keep=["day"])


def predict_scikit_learn(shape: Shape, folder: Path) -> None:
    import duckdb
    import pandas as pd

    tree, categories = pickle.loads((folder / "scikit-learn.pickle").read_bytes())
    coded = _coded(_read(shape, shape.parquet()), categories)
    scores = pd.read_parquet(shape.parquet(), columns=["day"], dtype_backend="pyarrow")
    scores["probability"] = tree.predict_proba(coded)[:, 1]
    scores["prediction"] = (scores["probability"] >= 0.5).astype("int32")
    (folder / "theirs.duckdb").unlink(missing_ok=True)
    with duckdb.connect(folder / "theirs.duckdb") as connection:
        connection.execute("SET enable_progress_bar = false")
        connection.from_df(scores).create("scores")


def write_alone(shape: Shape, folder: Path) -> None:
    """Copies sqlkpi's table of scores: what `predict` would take if scoring cost nothing."""
    import duckdb

    (folder / "copy.duckdb").unlink(missing_ok=True)
    with duckdb.connect(folder / "copy.duckdb") as connection:
        connection.execute(f"ATTACH '{folder / 'ours.duckdb'}' (READ_ONLY)")
        connection.execute("CREATE TABLE scores AS FROM ours.scores")


def held_out_auc(shape: Shape, folder: Path) -> dict[str, float]:
    import lightgbm
    from sklearn.metrics import roc_auc_score

    import sqlkpi

    path = shape.fresh_rows(1_000_000).parquet()
    rows = _read(shape, path)
    tree, categories = pickle.loads((folder / "scikit-learn.pickle").read_bytes())
    booster = lightgbm.Booster(model_file=folder / "lightgbm.txt")
    scores = {
        "sqlkpi": sqlkpi.load_model(folder / "model.duckdb").predict(path).df()["probability"],
        "scikit-learn": tree.predict_proba(_coded(rows, categories))[:, 1],
        "LightGBM": booster.predict(rows[shape.dimensions]),
    }
    return {name: round(roc_auc_score(rows["converted"], p), 4) for name, p in scores.items()}


def run(shape: Shape) -> None:
    shape.parquet()
    size = f"{shape.rows:,} rows, {shape.width} dimensions"
    with tempfile.TemporaryDirectory() as scratch:

        def on(work: Any) -> Any:
            return partial(work, shape, Path(scratch))

        trained = race({"sqlkpi": on(train_sqlkpi), "LightGBM": on(train_lightgbm)}, rounds=3)
        # It takes so long that its imports do not count.
        trained |= race({"scikit-learn": on(train_scikit_learn)}, rounds=1, warm_up=False)
        report(f"train: {size}", trained)
        print(f"  AUC on 1,000,000 new rows: {held_out_auc(shape, Path(scratch))}")
        scorers = {"sqlkpi": on(predict_sqlkpi), "scikit-learn": on(predict_scikit_learn)}
        scorers["copying its answer"] = on(write_alone)
        report(f"predict into a table: {size}", race(scorers, rounds=3))
