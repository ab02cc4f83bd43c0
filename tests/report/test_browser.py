"""The page in a real Chromium. Every test also fails on a console error or a request."""

import os
import shutil

import pytest

import sqlkpi

PHONE = {"viewport": {"width": 375, "height": 720}}


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        stop = pytest.fail if os.environ.get("SQLKPI_REQUIRE_BROWSER") else pytest.skip
        stop("Chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser, tmp_path):
    faults, contexts = [], []

    def show(report, html=None, **options):
        path = tmp_path / "report.html"
        report.save(path) if html is None else path.write_text(html, encoding="utf-8")
        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda sent: sent.url == path.as_uri() or faults.append(sent.url))
        page.goto(path.as_uri())
        return page

    yield show
    for context in contexts:
        context.close()
    assert faults == []


def level(page, depth):
    return page.locator(".explorer .level").nth(depth)


def node(page, depth, label):
    return level(page, depth).locator(".node").filter(has=page.get_by_text(label, exact=True))


def shown(page, depth):
    """Each node's label, with its size, rate and interval as numbers."""
    boxes, found = level(page, depth).locator(".node:has(.kpi)"), {}
    parts = (boxes.locator(p).all_inner_texts() for p in (".name", ".n", ".kpi", ".interval"))
    for label, n, kpi, ends in zip(*parts, strict=True):
        rates = [float(each.rstrip("%")) / 100 for each in (kpi, *ends.split(" to "))]
        found[label] = [int(n.replace(",", "")), *rates]
    return found


def expected(dataset, by):
    rows = [row for row in dataset.tree(by).rows if row["depth"] == 1]
    return {
        row["segment"][by] or "(missing)": pytest.approx(
            [row[name] for name in ("n", "kpi", "ci_low", "ci_high")], abs=0.00051
        )
        for row in rows
    }


def test_drilling_and_changing_the_dimension_give_the_apis_numbers(show, shop, shop_report):
    page = show(shop_report)
    level(page, 1).locator("select").select_option(label="region")
    assert page.locator(".explorer .level").count() == 2
    assert shown(page, 1) == expected(shop, "region")
    node(page, 1, "(missing)").click()
    missing = shop.where("region IS NULL")
    best = missing.gain("device,browser,channel,landing_page").rows[0]["dimension"]
    assert level(page, 2).locator("option:checked").inner_text() == best
    assert "suggested" in level(page, 2).locator("small").inner_text()
    level(page, 2).locator("select").select_option(label="browser")
    node(page, 2, "Safari").click()
    level(page, 3).locator("select").select_option(label="device")
    assert shown(page, 3) == expected(missing.where("browser = 'Safari'"), "device")
    node(page, 1, "(missing)").click()
    assert page.locator(".explorer .level").count() == 2


def test_a_long_list_opens_in_full(show, shop, shop_report):
    page = show(shop_report)
    level(page, 1).locator("select").select_option(label="landing_page")
    page.get_by_role("button", name="Show 21 more").click()
    assert shown(page, 1) == expected(shop, "landing_page")
    node(page, 1, "/blog/20").click()
    child = level(page, 2).locator(".node").first.bounding_box()
    assert abs(child["y"] - node(page, 1, "/blog/20").bounding_box()["y"]) < 400


def test_the_keyboard_is_enough(show, shop, shop_report):
    page = show(shop_report)
    level(page, 1).locator("select").focus()
    page.keyboard.type("r")
    for key in ("Tab", "ArrowDown", "ArrowRight"):
        page.keyboard.press(key)
    assert node(page, 1, "Delhi").get_attribute("aria-expanded") == "true"
    assert level(page, 2).locator(".node:focus").count() == 1
    by = level(page, 2).locator("option:checked").inner_text()
    assert shown(page, 2) == expected(shop.where("region = 'Delhi'"), by)
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("Enter")
    assert page.locator(":focus").get_attribute("aria-expanded") == "false"


def test_without_scripts_it_opens_on_the_same_view(show, shop_report):
    still, live = show(shop_report, java_script_enabled=False), show(shop_report)
    for depth in range(4):
        assert shown(still, depth) == shown(live, depth) != {}
    assert still.locator("#trend circle").count() == 10
    assert not still.get_by_text("Click a bar").is_visible()


def test_bars_are_as_long_as_their_values(show, shop_report):
    page = show(shop_report)
    widths = (
        level(page, 1)
        .locator(".bar")
        .evaluate_all(
            "bars => bars.map(bar => parseFloat(getComputedStyle(bar, '::before').width))"
        )
    )
    rates = [numbers[1] for numbers in shown(page, 1).values()]
    assert widths == pytest.approx([widths[0] * rate / rates[0] for rate in rates], abs=0.5)
    tick, bar = (level(page, 0).locator(part).bounding_box() for part in (".bar u", ".bar"))
    assert 0.1 < (tick["x"] - bar["x"]) / bar["width"] < 0.9


def test_it_fits_a_phone_and_drills_there(show, shop, shop_report):
    page = show(shop_report, **PHONE)
    level(page, 1).locator("select").select_option(label="device")
    node(page, 1, "Tablet").click()
    level(page, 2).locator("select").select_option(label="browser")
    assert shown(page, 2) == expected(shop.where("device = 'Tablet'"), "browser")
    assert not node(page, 1, "Mobile").is_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]


def test_dark_mode_is_dark_but_prints_light(show, shop_report):
    page = show(shop_report, color_scheme="dark")
    red = "parseInt(getComputedStyle(document.documentElement).backgroundColor.slice(4))"
    assert page.evaluate(red) < 40
    page.emulate_media(media="print")
    assert page.evaluate(red) == 255
    assert page.locator("#explorer .node").first.is_visible()
    assert not page.locator("#explorer summary").is_visible()


def test_markup_in_names_and_values_stays_text(show, hostile):
    title = "</title><script>window.hacked=1</script>"
    report = sqlkpi.open(hostile, "<u>won", time="day").report(title=title)
    assert len(report.result.parts()) == 6
    # Without the policy, so that it is the escaping that is tested.
    page = show(report, bypass_csp=True, **PHONE)
    name, values = hostile.columns[1], set(hostile.iloc[:, 1])
    assert set(shown(page, 1)) == values
    assert level(page, 1).locator("option").all_inner_texts() == [name, hostile.columns[2]]
    node(page, 1, min(values)).click()
    assert set(shown(page, 2)) == {"<i>0</i>", "<i>1</i>"}
    assert page.title() == title and page.evaluate("window.hacked") is None
    assert page.locator("img, #x, [onload]").count() == 0 and page.locator("script").count() == 2
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]


def test_the_policy_stops_any_other_script(browser, shop_report, tmp_path):
    path = tmp_path / "report.html"
    shop_report.save(path)
    path.write_bytes(path.read_bytes().replace(b"</main>", b"<script>hacked=1</script></main>"))
    with browser.new_page() as page:
        page.goto(path.as_uri())
        assert page.evaluate("window.hacked") is None
        assert page.locator(".explorer.live").count() == 1


def test_the_reader_is_told_why_a_node_goes_no_deeper(show, visits, monkeypatch):
    opened = sqlkpi.open(visits, "converted")
    page = show(opened.report(by="device", model=False))
    node(page, 1, "TV").click()
    assert "Every dimension" in level(page, 2).inner_text()
    monkeypatch.setattr("sqlkpi.analysis.explorer.planning._MOST_BYTES", 800)
    page = show(opened.report(by="device,region", model=False))
    node(page, 1, "TV").click()
    assert "keep this file small" in level(page, 2).inner_text()


def test_it_drills_in_a_notebooks_frame(show, shop_report):
    frame = show(shop_report, "<meta charset=utf-8>" + shop_report._repr_html_()).frames[1]
    level(frame, 1).locator("select").select_option(label="device")
    assert set(shown(frame, 1)) == {"Mobile", "Desktop", "Tablet"}
