from html.parser import HTMLParser

import pytest

import sqlkpi
from sqlkpi.render.report import report_text

OWN_TAGS = {
    *(
        "div",
        "style",
        "h3",
        "p",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
        "span",
        "b",
        "i",
        "u",
    ),
    *("figure", "figcaption", "svg", "line", "text", "path", "circle", "title", "code"),
}
VERBS = {
    "tree": lambda opened: opened.tree(),
    "auto": lambda opened: opened.tree(auto=True),
    "gain": lambda opened: opened.gain(),
    "segments": lambda opened: opened.segments(),
    "why": lambda opened: opened.why(),
    "breakdown": lambda opened: opened.why(breakdown=["<svg onload=hacked=1>"]),
    "train": lambda opened: opened.train(),
    "rows": lambda opened: opened.rows(),
}


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), {}, ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(attributes)

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("verb", VERBS)
def test_each_result_draws_a_table_in_which_markup_is_text(hostile, verb):
    page = Parsed(VERBS[verb](sqlkpi.open(hostile, "<u>won", time="day"))._repr_html_())
    assert "table" in page.tags and page.tags <= OWN_TAGS
    assert not any(name.startswith("on") or name in ("id", "src") for name in page.attributes)
    assert "<svg onload=hacked=1>" in page.text


@pytest.mark.parametrize("verb", ["tree", "gain", "segments", "rows"])
def test_a_result_without_rows_draws(visits, verb):
    opened = sqlkpi.open(visits[["device", "converted"]], "converted", where="device = 'none'")
    assert "div" in Parsed(VERBS[verb](opened)._repr_html_()).tags


def test_a_tree_shows_its_numbers(visits):
    text = Parsed(sqlkpi.open(visits, "converted").tree("device")._repr_html_()).text
    mobile = visits[visits.device == "Mobile"]
    assert f"{mobile.converted.mean():.1%}" in text and f"{len(mobile):,}" in text


def test_a_model_of_classes_names_them(visits):
    frame = visits.assign(stage=(visits.age // 30).map({0: "young", 1: "middle", 2: "old"}))
    assert "middle (" in Parsed(sqlkpi.open(frame, "stage").train("age")._repr_html_()).text


def test_a_report_is_its_page_in_a_sandbox(shop_report):
    frame = Parsed(shop_report._repr_html_())
    assert frame.tags == {"iframe"} and frame.attributes["sandbox"] == "allow-scripts"
    assert frame.attributes["srcdoc"].strip() == report_text(shop_report.result).strip()
