import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import sqlkpi
from benchmarks.model_quality import ours, public_sets
from sqlkpi.jobs.samples import teaching_sample
from tests.model.made import BY, visits

WARNING = "Do not rely on this model"


def learnt(model):
    return model.rows, model.metrics


@pytest.mark.parametrize("cells", [None, 300])
def test_order_weights_and_ratios_give_the_same_model(cells):
    by = ["channel", "page", "age"]
    frame = visits(6000, pages=50)
    expected = learnt(sqlkpi.open(frame, "converted").train(by, cells=cells))
    shuffled = frame.sample(frac=1, random_state=1)
    assert learnt(sqlkpi.open(shuffled, "converted").train(by, cells=cells)) == expected
    counted = frame.groupby([*by, "converted"], dropna=False).size().reset_index(name="rows")
    assert (
        learnt(sqlkpi.open(counted, "converted", weight="rows").train(by, cells=cells)) == expected
    )
    summed = frame.groupby(by, dropna=False).converted.agg(orders="sum", n="size").reset_index()
    assert learnt(sqlkpi.open(summed, "sum(orders) / sum(n)").train(by, cells=cells)) == expected


def test_training_scores_are_sklearns():
    frame = visits()
    model = sqlkpi.open(frame, "converted").train(BY)
    scored, found = model.predict().df(), model.metrics["train"]
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(frame.converted, scored.probability))
    assert found["log_loss"] == pytest.approx(metrics.log_loss(frame.converted, scored.probability))
    assert found["accuracy"] == pytest.approx((scored.prediction == frame.converted).mean())
    assert found["baseline_accuracy"] == pytest.approx(frame.converted.value_counts(True).max())
    model = sqlkpi.open(frame, "spend").train(BY)
    r2 = metrics.r2_score(frame.spend, model.predict().df().prediction)
    assert model.metrics["train"]["r2"] == pytest.approx(r2)
    model = sqlkpi.open(frame, "plan").train(BY)
    auc = metrics.roc_auc_score(
        frame.plan, model.to_sklearn().predict_proba(frame), multi_class="ovr"
    )
    assert model.metrics["train"]["auc"] == pytest.approx(auc)


def test_held_out_scores_and_probabilities_hold_on_new_rows():
    model, new = sqlkpi.open(visits(12_000), "converted").train(BY), visits(15_000, 9)
    chances = model.predict(new).df().probability
    auc = metrics.roc_auc_score(new.converted, chances)
    assert model.metrics["holdout"]["auc"] == pytest.approx(auc, abs=0.02)
    fifths = pd.qcut(chances, 5)
    assert (new.converted - chances).groupby(fifths).mean().abs().max() < 0.04
    bands = model.calibration
    assert sum(band["n"] for band in bands) == model.metrics["holdout"]["n"]
    assert bands[0]["lift"] > 1.5 and bands[-1]["captured"] == pytest.approx(1)


def test_a_means_held_out_error_is_right_when_cells_hold_many_rows():
    by, new = ["channel", "page"], visits(15_000, 9)
    model = sqlkpi.open(visits(12_000), "spend").train(by)
    error = metrics.root_mean_squared_error(new.spend, model.predict(new).df().prediction)
    assert model.metrics["holdout"]["rmse"] == pytest.approx(error, rel=0.03)


def test_an_unpruned_tree_learns_the_teaching_sample_by_heart():
    own, new, warned = [], [], 0
    for seed in range(12):
        sample, fresh = (
            sqlkpi.open(teaching_sample(seed), "will_convert"),
            teaching_sample(seed + 99),
        )
        model = sample.train(list(fresh)[:-1], no_prune=True)
        own.append(model.metrics["train"]["accuracy"])
        new.append((model.predict(fresh).df().prediction == fresh.will_convert).mean())
        warned += WARNING in " ".join(sample.train(list(fresh)[:-1]).notes)
        assert "no better than a constant's" in " ".join(model.notes)
    assert np.mean(own) == pytest.approx(0.98, abs=0.015)
    assert np.mean(new) == pytest.approx(0.5, abs=0.04)
    assert warned >= 11


@pytest.mark.parametrize("cells", [None, 40])
@pytest.mark.parametrize("kpi", ["y", "y * 2.5"])
def test_many_labels_do_not_leak_into_the_held_out_score(kpi, cells):
    """Each label has 15 rows and a small effect, so its own rows flatter it."""
    random, rates = np.random.default_rng(0), np.linspace(0.3, 0.7, 2000)
    frames = [pd.DataFrame({"page": random.integers(0, 2000, 30_000)}) for _ in range(2)]
    old, new = (
        f.assign(y=(random.random(len(f)) < rates[f.page]) * 1, page=f.page.map(str))
        for f in frames
    )
    model = sqlkpi.open(old, kpi).train("page", cells=cells)
    scored = model.predict(new).df()
    if kpi == "y":
        column, scale = "probability", 1
        name, real = "auc", metrics.roc_auc_score(new.y, scored.probability)
    else:
        column, scale = "prediction", 2.5
        name, real = "r2", metrics.r2_score(new.y * 2.5, scored.prediction)
    assert np.polyfit(scored[column], new.y * scale, 1)[0] == pytest.approx(1, abs=0.25)
    assert real - 0.03 < model.metrics["holdout"][name] < real + 0.015


@pytest.mark.parametrize("cells", [None, 20])
def test_holding_out_by_unit_exposes_a_tree_that_only_recognises_visitors(cells):
    random = np.random.default_rng(0)
    people = pd.DataFrame({"who": range(400), "y": random.integers(0, 2, 400)})
    frame = pd.concat([people.assign(screen=[f"s{n}" for n in people.who])] * 10)
    assert sqlkpi.open(frame, "y").train("screen", cells=cells).metrics["holdout"]["auc"] > 0.9
    by_unit = sqlkpi.open(frame, "y", unit="who").train("screen", cells=cells)
    assert by_unit.metrics["holdout"]["n"] % 10 == 0
    assert WARNING in " ".join(by_unit.notes)


@pytest.mark.parametrize("cells", [None, 2])
def test_holding_out_by_time_exposes_a_pattern_that_reversed(cells):
    frame = pd.DataFrame({"day": pd.date_range("2026-01-01", periods=20).repeat(100)})
    frame["x"] = ["p", "q"] * 1000
    frame["y"] = (frame.x == "p") != (frame.day >= "2026-01-16")
    timed = sqlkpi.open(frame, "y", time="day")
    model = timed.train("x", cells=cells)
    assert (model.split, model.metrics["holdout"]["auc"]) == ("the rows from 2026-01-16 on", 0)
    assert model.n == 2000
    assert timed.train("x", split="rows").metrics["holdout"]["auc"] > 0.7


def test_merging_keeps_a_pattern_that_no_dimension_shows_alone():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({name: random.choice(["p", "q"], 8000) for name in "ab"})
    frame = frame.assign(noise=random.random(8000), y=frame.a == frame.b)
    assert sqlkpi.open(frame, "y").train(cells=200).metrics["holdout"]["auc"] > 0.99


def test_depth_and_min_n_set_the_size():
    opened = sqlkpi.open(visits(), "converted")
    assert len(opened.train(BY, depth=2, no_prune=True).rows) == 4
    assert min(rule["n"] for rule in opened.train(BY, min_n=300).rows) >= 300
    assert len(opened.train(BY, depth=0).rows) == len(opened.train(BY, min_n=2000).rows) == 1


def test_one_class(cases):
    model = sqlkpi.open(cases / "pure.csv", "converted", where="converted = 0").train("page,site")
    assert set(model.predict().df().probability) == {0}
    assert model.metrics["train"]["auc"] is None
    assert model.to_sklearn().predict_proba(pd.read_csv(cases / "pure.csv"))[:, 1].max() == 0


def test_awkward_names(cases):
    frame = pd.read_csv(cases / "names.csv")
    model = sqlkpi.open(cases / "names.csv", "converted").train(
        list(frame.columns.drop("converted")), no_prune=True
    )
    assert list(model.predict().df().prediction) == list(frame.converted)
    assert "leaf" in repr(model)


@pytest.mark.parametrize(
    ("kpi", "where", "options", "message"),
    [
        ("sum(spend)", None, {}, "train needs a rate, a mean or a set of classes"),
        ("median(spend)", None, {}, "train needs a rate"),
        ("converted", "age > 500", {}, "No row"),
        ("converted", None, {"split": "unit"}, "--unit"),
        ("converted", None, {"depth": -1}, "--depth"),
    ],
)
def test_refusals(kpi, where, options, message):
    with pytest.raises(sqlkpi.Error, match=message):
        sqlkpi.open(visits(50), kpi, where=where).train(BY, **options)


def test_default_quality_beats_a_grid_searched_tree(real_data):
    found = np.array([ours(rows, outcome)[0] for _, rows, outcome in public_sets(real_data)])
    grid_searched = np.array([0.930, 0.851, 0.828])
    assert found.mean() > grid_searched.mean()
    assert (found > grid_searched - 0.01).all()


def test_a_lead_that_could_be_chance_is_not_called_no_better():
    frame = pd.DataFrame({"plan": ["a", "b"] * 30, "y": [0, 1] * 19 + [1, 0] * 11})
    model = sqlkpi.open(frame, "y").train("plan", no_prune=True)
    held, notes = model.metrics["holdout"], " ".join(model.notes)
    assert held["log_loss"] < held["baseline_log_loss"]
    assert "could be chance" in notes and "no better" not in notes


def test_probabilities_average_to_the_rate_on_the_training_rows(real_data):
    bank = pd.read_csv(real_data / "bank.csv", sep=";")
    scored = sqlkpi.open(bank, "y").train().predict().df()
    assert scored.probability.mean() == pytest.approx((bank.y == "yes").mean(), abs=0.0005)
