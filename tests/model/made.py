"""Made-up visits, and checks that hold for any model."""

import duckdb
import numpy as np
import pandas as pd


def visits(n=3000, seed=0, pages=12):
    """Text, numbers, truth values and gaps, each of which matters."""
    random = np.random.default_rng(seed)
    page = random.integers(0, pages, n)
    frame = pd.DataFrame(
        {
            "channel": random.choice(["web", "app", "it's", "=mail", None], n),
            "page": [f"/p{each}" for each in page],
            "age": np.where(random.random(n) < 0.1, np.nan, random.integers(18, 80, n)),
            "seconds": random.lognormal(2, 1, n),
            "member": random.random(n) < 0.3,
        }
    )
    log_odds = (
        1.5 * (frame.channel == "app")
        - frame.channel.isna()
        + np.sin(page * 2.0)
        + 1.2 * (frame.age > 50)
        - frame.age.isna()
        + 0.6 * np.log(frame.seconds)
        + frame.member
        - 2.5
    )
    frame["converted"] = (random.random(n) < 1 / (1 + np.exp(-log_odds))).astype(int)
    frame["spend"] = log_odds * 10 + random.normal(0, 5, n)
    frame["plan"] = pd.cut(frame.spend, [-np.inf, -8, 4, np.inf], labels=list("abc")).astype(str)
    return frame


BY = ["channel", "page", "age", "seconds", "member"]


def strangers(seed=1):
    """With labels never seen, numbers between and beyond those seen, and gaps everywhere."""
    frame = visits(400, seed)
    frame.loc[::7, "channel"], frame.loc[::5, "page"] = "tv", "/new"
    frame["age"] += 0.5
    frame["member"] = frame.member.astype("boolean")
    frame.loc[::11, "seconds"], frame.loc[1::31, "seconds"] = np.nan, np.inf
    frame.loc[::13, ["page", "member"]] = None
    return frame


def assert_equals_sklearn(model, frame):
    scored, pipeline = model.predict(frame).df(), model.to_sklearn()
    assert list(scored.leaf) == list(pipeline[-1].apply(pipeline[:-1].transform(frame)))
    if hasattr(pipeline, "predict_proba"):
        chances = pipeline.predict_proba(frame)
        expected = chances[:, 1] if chances.shape[1] == 2 else chances.max(1)
        assert list(scored.probability) == list(expected)
    else:
        assert list(scored.prediction) == list(pipeline.predict(frame))


def assert_rules_select_their_leaves(model, frame):
    leaves = model.predict(frame).df().leaf.to_numpy()
    with duckdb.connect() as connection:
        connection.register("numbered", frame.assign(place=range(len(frame))))
        connection.execute("CREATE TABLE visits AS FROM numbered")
        for rule in model.rows:
            found = connection.execute(f"SELECT place FROM visits WHERE {rule['where']}").fetchall()
            assert sorted(at for (at,) in found) == list(np.flatnonzero(leaves == rule["leaf"]))
