"""Public data, against the answers that its publishers and other tools give."""

import pytest

import sqlkpi


def counts(answer):
    return {
        tuple(row["segment"].values()): (round(row["kpi"] * row["n"]), row["n"])
        for row in answer.rows
    }


def gains(answer):
    return {row["dimension"]: row["gain"] for row in answer.rows}


def test_online_shoppers(real_data):
    visits = sqlkpi.open(real_data / "online_shoppers.csv", kpi="Revenue")
    tree = counts(visits.tree(["VisitorType", "Month"]))
    assert tree[()] == (1908, 12330)
    assert tree["New_Visitor",] == (422, 1694)
    assert tree["New_Visitor", "Nov"] == (128, 419)
    known = {"TrafficType": 0.0228, "Month": 0.022253, "VisitorType": 0.007085, "Region": 0.000549}
    found = gains(visits.gain())
    assert {name: found[name] for name in known} == pytest.approx(known, abs=5e-7)
    assert next(iter(found)) == "PageValues"


def test_titanic(real_data):
    passengers = sqlkpi.open(real_data / "titanic.csv", kpi="survived")
    assert counts(passengers.tree("sex")) == {
        (): (342, 891),
        ("female",): (233, 314),
        ("male",): (109, 577),
    }
    assert counts(passengers.tree("Embarked"))[None,] == (2, 2)
    assert {"PassengerId", "Name"} < {each["column"] for each in passengers.gain().skipped}


def test_bank(real_data):
    assert counts(sqlkpi.open(real_data / "bank.csv", kpi="y").tree("default"))[()] == (521, 4521)


def test_weather(real_data):
    gain = sqlkpi.open(real_data / "weather.csv", kpi="play").gain(rank_by="gain")
    known = {"outlook": 0.2467, "humidity": 0.1518, "windy": 0.0481, "temperature": 0.0292}
    assert list(gains(gain)) == list(known)
    assert gains(gain) == pytest.approx(known, abs=5e-5)
    assert (gain.entropy, gain.rows[0]["gain_ratio"]) == pytest.approx((0.940, 0.156), abs=5e-4)


def test_lenses(real_data):
    patients = sqlkpi.open(real_data / "lenses.csv", kpi="contact-lenses")
    assert gains(patients.gain()) == pytest.approx(
        {
            "tear-prod-rate": 0.5488,
            "astigmatism": 0.377,
            "spectacle-prescrip": 0.0395,
            "age": 0.0394,
        },
        abs=5e-5,
    )
    with pytest.raises(sqlkpi.UsageError, match="hard, none, soft"):
        patients.tree("age")


def test_berkeley(real_data):
    applicants = sqlkpi.open(real_data / "berkeley.csv", kpi="Admit = 'Admitted'", weight="Freq")
    overall = counts(applicants.tree("Gender"))
    assert (overall["Male",], overall["Female",]) == ((1198, 2691), (557, 1835))
    rates = {key: k / n for key, (k, n) in counts(applicants.tree("Dept,Gender")).items()}
    assert [d for d in "ABCDEF" if rates[d, "Female"] > rates[d, "Male"]] == list("ABDF")
