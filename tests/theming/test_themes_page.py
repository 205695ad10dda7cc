"""The page of themes, in a headless browser."""

from collections import Counter
from pathlib import Path

import pytest
from browsers import PHONE, boxes, in_each_browser, in_sight, overflows, resize, script_errors
from made_topics import QUARTER, TopicPipeline, rows
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.ui import WebDriverWait
from tiny import request_rows, write_jsonl

import symneural
from symneural.rendering import render_html

MARKUP = '😀</script><img src=x onerror="document.title=1"> late'


@pytest.fixture
def page(browser, cli, tmp_path, monkeypatch):
    """Open the command's page of some rows. The test fails if the page's script does."""

    def open_page(data, *flags, model=None):
        if model is None:
            monkeypatch.setattr("symneural.cli.themes.load_pipeline", lambda *_: TopicPipeline())
        source = write_jsonl(tmp_path / "in.jsonl", data)
        cli("themes", model, "--input", source, "--output", tmp_path / "t.html", *flags)
        browser.get((tmp_path / "t.html").as_uri())

    yield open_page
    assert script_errors(browser) == []


def find(browser, selector):
    return WebDriverWait(browser, 10, 0.02).until(lambda _: browser.find_elements("css selector", selector))


def texts(browser, selector):
    return [element.get_property("textContent") for element in find(browser, selector)]


def press(browser, *keys):
    ActionChains(browser).send_keys(*keys).perform()
    return browser.switch_to.active_element


@in_each_browser
def test_the_keyboard_leads_from_a_change_to_its_folded_theme_and_all_its_texts(browser, page):
    page(QUARTER, "--date", "day", "--top", 2)
    [sentence] = texts(browser, ".changes li")
    assert sentence.startswith("“internet down again” (bad) rose in 2025-03: 20 of 120 texts")
    assert "internet down again" in press(browser, Keys.TAB, Keys.ENTER).text
    assert len(find(browser, ".texts li")) == 20 and in_sight(browser, ":focus")
    assert press(browser, Keys.TAB).text == "Show more (1 left)"
    assert press(browser, Keys.ENTER) == find(browser, ".texts li")[20]
    assert sorted(texts(browser, ".about"))[0] == "row 200 · 2025-02"


@in_each_browser
def test_a_phone_shows_bars_and_charts_and_users_text_stays_text(browser, page):
    resize(browser, PHONE)
    more = [{"text": f"{MARKUP}, {'x' * 90}, lovely crew", "day": "2025-03-01", "<b>": MARKUP}] * 30
    page(QUARTER + more, "--date", "day", "--by", "<b>")
    bars = [box["width"] for box in boxes(browser, "#label-0 .bar")]
    assert [round(120 * width / bars[0]) for width in bars] == [120, 90, 21]
    chart = find(browser, "#label-0 .theme svg")[2]
    assert chart.get_attribute("aria-label").endswith("Highest in 2025-03: 20 of 150 texts")
    for label in (0, 1):
        find(browser, f"#label-{label} .theme summary")[0].click()
        while (more := find(browser, f"#label-{label} .texts:has(li) + .more")[0]).is_displayed():
            more.click()
    assert texts(browser, "#label-0 mark").count(MARKUP) == 30 and set(texts(browser, ".weaker")) == {"x" * 90}
    assert texts(browser, "#label-1 mark").count("lovely crew") == 45
    assert not overflows(browser) and not browser.find_elements("css selector", "img, b")


def test_dark_mode_has_a_dark_page_and_without_columns_there_are_no_changes(browser, page):
    dark = {"features": [{"name": "prefers-color-scheme", "value": "dark"}]}
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", dark)
    try:
        page(rows(wifi=4, bags=4))
        assert find(browser, "body")[0].value_of_css_property("background-color") == "rgba(22, 24, 28, 1)"
    finally:
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": []})
    assert not browser.find_elements("css selector", "#changes, svg")


def test_a_multi_label_models_counts_add_up_under_each_label(browser, page):
    model, data = Path(__file__).parent.parent / "checkpoints/v4/several_phrases", list(request_rows(40))
    page(data, "--top", 99, model=model)
    results = symneural.load(model)([row["text"] for row in data])
    given = Counter(label["label"] for result in results for label in result["labels"])
    assert f"{sum(not result['labels'] for result in results)} got no label." in texts(browser, "header .hint")[0]
    totals = [int(text.split()[0]) for text in texts(browser, "h2 .count")]
    assert dict(zip(texts(browser, "h2 .chip"), totals, strict=True)) == given
    for number, total in enumerate(totals):
        assert sum(map(int, texts(browser, f"#label-{number} .theme .count"))) == total


def test_the_reports_lists_are_the_themes(browser, tmp_path):
    (tmp_path / "r.html").write_text(render_html(TopicPipeline()(rows(wifi=5, delay=4))), encoding="utf-8")
    browser.get((tmp_path / "r.html").as_uri())
    assert texts(browser, "#legend .phrases .link") == ["internet down again (5)", "we left late (4)"]
    browser.execute_script("document.querySelector('#legend .phrases .link').click()")
    assert texts(browser, "#count") == ["5 of 9 texts"]
