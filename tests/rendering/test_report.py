"""The HTML report, in a headless browser."""

import base64
import re
import zlib
from itertools import combinations

import pytest
from browsers import PHONE, boxes, in_each_browser, in_sight, overflows, resize, script_errors
from made_results import BANKING, DINNER, LONG_NAMES, LUNCH, ON_HOLD, REVIEWS, TWEETS, marked, result
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.ui import WebDriverWait
from tiny import classifier, write_jsonl
from transformers import pipeline

from symneural.evaluation.scores import label_scores, result_labels
from symneural.rendering import render_html
from symneural.rendering.palette import COLOURS
from symneural.rendering.spans import drawn_spans

MARKUP = '</script><img src=x onerror="document.title=1"><!-- &amp; 😀'


@pytest.fixture
def page(browser, tmp_path):
    """Open a report of some results from disk. The test fails if the page's script does."""

    def open_page(results, *, phone=False, **options):
        browser.get("about:blank")  # to open the same file again would keep its filter
        if phone:
            resize(browser, PHONE)
        (tmp_path / "r.html").write_text(render_html(results, **options), encoding="utf-8")
        browser.get((tmp_path / "r.html").as_uri())

    yield open_page
    assert script_errors(browser) == []


def find(browser, selector):
    return browser.find_elements("css selector", selector)


def texts(browser, selector):
    return browser.execute_script(
        "return Array.from(document.querySelectorAll(arguments[0]), e => e.textContent)", selector
    )


def click(browser, selector, text=""):
    find(browser, selector)[[text in found for found in texts(browser, selector)].index(True)].click()


def press(browser, *keys):
    ActionChains(browser).send_keys(*keys).perform()
    return browser.switch_to.active_element


def retype(browser, selector, words):
    find(browser, selector)[0].clear()
    find(browser, selector)[0].send_keys(words)


def wait_for(browser, selector):
    return WebDriverWait(browser, 10, poll_frequency=0.02).until(lambda _: find(browser, selector))


def open_tree(browser, index=0):
    find(browser, ".tree-fold summary")[index].click()
    wait_for(browser, ".tree")


def listed(browser, results=REVIEWS):
    """The places among the results of the texts that the page lists."""
    return [[row["text"] for row in results].index(text) for text in texts(browser, ".text")]


def label_counts(browser):
    """Each line of the labels' table, as its name and how often it is predicted and expected."""
    counts = list(map(int, texts(browser, "#legend .count")))
    return list(zip(texts(browser, "#legend .chip"), counts[::2], counts[1::2], strict=True))


def test_the_commands_report_has_gold_labels_pages_and_trees(browser, trained, cli, tmp_path):
    rows = [
        {"text": "please play jazz now", "labels": ["music"], "id": 1},
        {"text": "now will it rain thanks", "labels": ["book"], "id": 2},
    ]
    cli("explain", trained, "--input", write_jsonl(tmp_path / "in.jsonl", rows * 300), "--output", tmp_path / "r.html")
    browser.get((tmp_path / "r.html").as_uri())
    assert texts(browser, "#count") == ["600 of 600 texts"] and len(find(browser, "article")) == 100
    assert label_counts(browser) == [("music", 300, 300), ("rain", 300, 0), ("book", 0, 300)]
    assert set(texts(browser, ".column")) == {"id: 1", "id: 2"}
    click(browser, "#more")
    assert len(find(browser, "article")) == 200
    click(browser, "#mistakes")
    assert set(texts(browser, ".text")) == {rows[1]["text"]} and set(texts(browser, ".expected")) == {"expected: book"}
    assert {line[:15] for line in texts(browser, "article > .alternative")} == {"not given: book"}
    assert set(texts(browser, "details:not(.tree-fold) > summary")) >= {"Other labels (1)", "Phrases (3)"}
    click(browser, "#clear")
    open_tree(browser)
    assert texts(browser, "svg .word") == rows[0]["text"].split() and len(find(browser, ".tree g")) == 7
    assert texts(browser, ".odds .shown")[0].startswith("music ") and script_errors(browser) == []


@in_each_browser
def test_a_nodes_probabilities_show_on_focus_and_the_tree_is_one_tab_stop(browser, page):
    page(REVIEWS)
    browser.execute_script("document.querySelectorAll('.tree-fold summary')[5].focus()")
    press(browser, Keys.ENTER)
    wait_for(browser, ".tree")
    press(browser, Keys.TAB)
    assert texts(browser, ".odds > *") == ["nice terrace", "Amenity 0.900", "split 0.100", ""]
    press(browser, Keys.UP)
    assert texts(browser, ".odds > *") == ["A nice terrace", "split 0.997", ""]
    press(browser, Keys.DOWN)
    assert texts(browser, ".odds > *") == ["A", "no label 0.997", ""]
    assert press(browser, Keys.TAB).tag_name != "g"


def test_a_nodes_probabilities_show_on_a_tap(browser, page):
    page(REVIEWS[5], phone=True)
    wait_for(browser, "svg")
    box = boxes(browser, "svg g")[-1]
    finger = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
    browser.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": [finger]})
    browser.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    wait_for(browser, ".unvisited.current")
    assert texts(browser, ".odds > *")[:3] == ["terrace", "Amenity 0.900", "no label 0.100"]
    assert texts(browser, ".odds .hint")[0].startswith("Not used")


def test_every_node_has_the_probability_of_what_it_shows_and_the_key_explains_the_marks(browser, page):
    made = result("well the soup was cheap", {"Food": "the soup"})
    stop = next(node for node in made["tree"] if node["label"] == "Food")
    stop |= {"score": 0.002, "probabilities": {"φ_NT": 0.998}}  # too improbable to be listed, and yet chosen
    page(made)
    for node in wait_for(browser, "svg g"):
        node.click()
        assert [text.rpartition(" ")[0] for text in texts(browser, ".odds .shown")] == [node.text]
    click(browser, "#key summary")
    assert "φ" not in find(browser, "body")[0].text
    assert {"split", "no label", "dashed", "needs a look", "flips"} <= {term.text for term in find(browser, "#key dt")}


@pytest.mark.parametrize("leave", ["back", "refresh"])
def test_controls_and_list_agree_after_coming_back(browser, page, tmp_path, leave):
    page(REVIEWS)
    find(browser, "#search")[0].send_keys("p")
    click(browser, "#mistakes")
    click(browser, "button.chip", "Amenity")
    if leave == "back":
        (tmp_path / "other.html").write_text("another page")
        browser.get((tmp_path / "other.html").as_uri())
    getattr(browser, leave)()
    assert find(browser, "#search")[0].get_property("value") == "p" and find(browser, "#mistakes")[0].is_selected()
    assert texts(browser, ".chip[aria-pressed=true]") == ["Amenity"] and listed(browser) == [3]


def test_a_label_lists_as_many_texts_as_it_says_and_only_its_own_mistakes(browser, page):
    page(REVIEWS)
    assert label_counts(browser) == [("Food", 3, 3), ("Amenity", 2, 4), ("Price", 1, 1)]
    click(browser, "button.chip", "Amenity")
    assert listed(browser) == [0, 3, 4, 5]
    click(browser, "#mistakes-count", "(2)")
    assert listed(browser) == [3, 4] and label_counts(browser) == [("Price", 1, 1), ("Amenity", 0, 2)]
    click(browser, "#clear")
    click(browser, "button.chip", "Food")
    click(browser, "#mistakes-count", "(0)")
    assert listed(browser) == []  # "The soup was cheap" is about food, and a mistake about the price


def test_gold_and_predicted_are_named_and_a_wrong_class_is_one_mistake(browser, page):
    page(
        [
            result("one", {"A": "one"}, gold=["B"], columns={"label": "b", "id": "7"}),
            result("two", {"A": "two"}, gold=["A", "B"], columns={"label": "['A', 'B']", "tags": ["x", "y"]}),
            result("three", gold=[], columns={"label": "Fine", "A": 0}),
        ],
        nothing_label="Fine",
    )
    assert [texts(browser, f"article:nth-child({row}) .notes > *") for row in (1, 2, 3)] == [
        ["✗ mistake", "predicted: A (90% sure)", "expected: B", "id: 7"],
        ["✗ mistake", "predicted: A (90% sure)", "expected: A, B", "tags: x, y"],
        ["✓ right", "predicted: Fine", "expected: Fine"],
    ]


def test_77_labels_are_searched_chosen_cleared_and_passed_by_keyboard(browser, page):
    page(BANKING, labels=LONG_NAMES)
    find(browser, "#label-search")[0].send_keys("Deposit 7")
    assert len(find(browser, "#legend tbody tr")) == 8
    assert press(browser, *[Keys.TAB] * 4, Keys.DOWN, Keys.SPACE).text == LONG_NAMES[70]
    assert texts(browser, ".text") == [BANKING[70]["text"]]
    assert press(browser, *[Keys.TAB] * 4).get_attribute("id") == "clear"
    press(browser, Keys.ENTER)
    assert texts(browser, "#count") == ["77 of 77 texts"] and not find(browser, ".chip[aria-pressed=true]")
    find(browser, "#label-search")[0].send_keys("x")
    assert find(browser, "#no-labels")[0].is_displayed()
    page(BANKING, labels=LONG_NAMES)
    click(browser, "#all-labels", "Show all 77")
    assert texts(browser, "#legend .chip") == LONG_NAMES and browser.switch_to.active_element.text == LONG_NAMES[8]


def test_long_names_are_whole_and_never_overlap_in_a_tree(browser, page):
    page(result("so I paid a b c in", {LONG_NAMES[1]: "I", "W" * 70: "a b c"}, below=LONG_NAMES[2]))
    wait_for(browser, "svg")
    assert {LONG_NAMES[1], LONG_NAMES[2], "W" * 70} <= set(texts(browser, "svg g"))
    for one, other in combinations(boxes(browser, "svg g, svg .word"), 2):
        apart = [
            one[end] <= other[start] or other[end] <= one[start]
            for start, end in [("left", "right"), ("top", "bottom")]
        ]
        assert any(apart)


@in_each_browser
def test_on_a_phone_nothing_overflows_and_a_tree_opens_at_its_labelled_node(browser, page):
    long = result("well " * 40 + "the cheque " + "then " * 9, {LONG_NAMES[3]: "the cheque"})
    page([*BANKING[:4], long], phone=True, labels=LONG_NAMES, title="x" * 80)
    open_tree(browser, 4)
    [stop], [odds] = boxes(browser, "svg .stop"), boxes(browser, ".odds")
    assert 0 <= stop["left"] < stop["right"] <= PHONE["width"]
    assert 0 <= stop["top"] < odds["bottom"] <= PHONE["height"] + 1
    for part in ("key", "labels", "curve"):
        click(browser, f"#{part} summary")
    assert not overflows(browser)
    assert max(box["right"] for box in boxes(browser, "#legend button")) <= PHONE["width"]


def test_a_spans_bar_stays_on_the_line_of_its_label(browser, page):
    page([marked("a " * words + "[the *delay*|late_delivery 1]") | {"tree": []} for words in range(20)], phone=True)
    lines = browser.execute_script(
        "return Array.from(document.querySelectorAll('[data-label] .tag'), e => e.getClientRects().length)"
    )
    assert lines == [1] * 20


def test_the_search_is_trimmed_marks_its_matches_and_keeps_trees_open(browser, page):
    page(REVIEWS)
    open_tree(browser)
    search = find(browser, "#search")[0]
    search.send_keys("  Pizza a")
    assert listed(browser) == [0, 1] and texts(browser, ".match") == ["pizza", " a", "PIZZA", " a"]
    search.send_keys("zz")
    assert listed(browser) == [] and "No text matches" in find(browser, "#no-rows")[0].text
    click(browser, "#clear")
    assert find(browser, ".tree")[0].is_displayed() and not find(browser, ".match")
    search.send_keys("(really ")
    assert listed(browser) == [4] and texts(browser, ".match") == ["(really"]


def test_the_overview_has_the_scores_of_evaluate_and_each_entry_lists_its_texts(browser, page):
    page(REVIEWS)
    scores = label_scores([result_labels(row) for row in REVIEWS], [row["gold"] for row in REVIEWS])
    rates = [scores["per_label"][name] for name in ("Food", "Amenity", "Price")]
    expected = [f"{rate[name]:.0%}" for rate in rates for name in ("precision", "recall", "f1")]
    assert texts(browser, ".score div") == expected
    assert texts(browser, "#totals")[0].startswith(f"6 texts · {scores['accuracy']:.0%} right")
    assert texts(browser, "#legend .phrases .link") == ["great pizza (2)", "soup (1)", "nice terrace (2)", "free (1)"]
    for text, rows in [
        ("3", [0, 1, 2]),
        ("2 missed", [3, 4]),
        ("1 wrong", [3]),
        ("great pizza", [0, 1]),
    ]:
        click(browser, "#legend .link", text)
        assert listed(browser) == rows
    browser.back()
    WebDriverWait(browser, 10).until(lambda _: listed(browser) == [3])


def test_alternatives_are_in_view_for_no_label_and_for_a_missed_gold_label(browser, page):
    others = [("Price", 0.43, "cheap"), ("Staff", 0.43, "waiter", "kind"), ("Decor", 0.02), ("Noise", 0.01, "😀")]
    text = "😀 cheap soup , a waiter so kind"
    page([result(text, others=others), result(text, {"Food": "soup"}, others=others, gold=["Food", "Staff"])])
    assert texts(browser, "article > .alternative") == [
        "not given: Price 43%, from cheap",
        "not given: Staff 43%, from waiter, kind",
        "not given: Decor 2%",
        "not given: Staff 43% (expected), from waiter, kind",
    ]
    click(browser, "summary", "Other labels (3)")
    assert [line.text for line in find(browser, "details .alternative")][-1] == "not given: Noise 1%, from 😀"


def test_a_phrase_shows_its_cores_and_share_and_the_rest_is_said_in_words(browser, page):
    page(ON_HOLD)
    assert texts(browser, ".text mark") == ["on hold  for hours", "what a hot mess"]
    assert texts(browser, ".text strong") == ["hold", "hours", "hot mess"]
    bars = find(browser, ".text .share")
    assert [bar.accessible_name for bar in bars] == ["share 70%", "share 20%"]
    assert "70%" in bars[0].value_of_css_property("background-image")
    assert texts(browser, ".predicted, .abstains, .novelty") == [
        "predicted: neutral (90% sure, no clear evidence), service (90% sure)",
        "Needs a look: this is unlike the texts that the model learned from.",
        "more unusual than 97% of the training texts",
    ]


def test_confused_pairs_come_largest_first_and_lead_to_their_texts_and_phrases(browser, page):
    page(TWEETS[::-1])
    assert texts(browser, "#pairs th") == ["bad taken for good", "neutral taken for bad"]
    click(browser, "#pairs .link", "3 texts")
    assert listed(browser, TWEETS) == [2, 1, 0] and texts(browser, "#filters") == ["· bad taken for good"]
    assert texts(browser, "#pairs .phrase") == [
        "thanks (2) as in many thanks",
        "great (1) as in a great wait",
        "another (1) as in another delay",
        "delay (1) as in a delay",
    ]
    assert press(browser, Keys.RIGHT, Keys.ENTER).text == "thanks (2)" and listed(browser, TWEETS) == [2, 1]
    assert press(browser, *[Keys.RIGHT] * 3, Keys.ENTER).text == "fewer" and len(find(browser, "#pairs .phrase")) == 5


def mistakes(*pairs):
    """A text for each expected and given label."""
    return [marked(f"[*text* {row}|{given} 1]", gold=[wanted]) for row, (wanted, given) in enumerate(pairs)]


@in_each_browser
def test_a_pairs_two_directions_are_summed_and_its_labels_differ_in_colour(browser, page):
    rows = mistakes("cd", "cd", "cd", "ai", "ai", "ia", "ia")
    page(rows, labels="abcdefghi")  # the ninth label has the usual colour of the first
    assert texts(browser, "#pairs th") == ["a and i taken for each other", "c taken for d"]
    first, second, *_ = (chip.value_of_css_property("background-color") for chip in find(browser, "#pairs .chip"))
    assert first != second
    click(browser, "#pairs .link", "4 texts")
    assert listed(browser, rows) == [3, 4, 5, 6]
    click(browser, "#pairs .link", "i taken for a (2)")
    assert listed(browser, rows) == [5, 6]


@in_each_browser
def test_a_pressed_pair_stays_in_its_list(browser, page):
    page(mistakes("ab", "cd", "ef", "gh", "ij", "kl"))
    find(browser, "#label-search")[0].send_keys("k")
    assert texts(browser, "#pairs th") == ["k taken for l"]
    click(browser, "#pairs .link")
    find(browser, "#label-search")[0].send_keys(Keys.BACKSPACE)
    assert texts(browser, "#pairs th")[4:] == ["k taken for l"]
    find(browser, "#search")[0].send_keys("0")
    assert texts(browser, "#pairs th") == ["a taken for b", "k taken for l"]
    assert texts(browser, "#pairs [aria-pressed=true]") == ["0 texts"]


@in_each_browser
def test_a_pressed_chip_moves_nothing_and_brings_its_texts_into_view(browser, page):
    page([*TWEETS, *REVIEWS] * 4)
    browser.execute_script("scrollTo(0, 1500); document.querySelectorAll('button.chip')[4].focus()")
    before = boxes(browser, "button.chip")
    press(browser, Keys.ENTER)
    assert in_sight(browser, "#status, article:first-child")
    for box, old in zip(boxes(browser, "button.chip"), before, strict=True):
        assert box == pytest.approx(old, abs=1)
    page([*TWEETS, *REVIEWS] * 4, phone=True)
    click(browser, "#labels summary")
    click(browser, "button.chip", "bad")
    assert in_sight(browser, "#status, article:first-child")


@in_each_browser
def test_the_search_takes_any_apostrophe_or_quotation_mark_for_any_other(browser, page):
    rows = [result(text) for text in ('I don\'t "know"', "I don’t “know”", "I dont know")]
    page(rows)
    for words in ("don't", "don’t", '"know”'):
        retype(browser, "#search", words)
        assert listed(browser, rows) == [0, 1] and len(find(browser, ".match")) == 2


@in_each_browser
def test_each_phrase_says_what_it_does_to_the_score(browser, page):
    page([DINNER | {"gold": ["good"]}, LUNCH], phone=True)
    assert texts(browser, ".text") == [DINNER["text"], LUNCH["text"]]
    assert texts(browser, ".text mark") == [
        "but we waited an hour",
        "and the waiter was rude",
        "A cheap and tasty lunch",
    ]
    assert texts(browser, ".text .against") == ["Great pizza"]
    assert texts(browser, ".text strong") == ["Great", "waited", "rude", "cheap", "tasty"]
    assert [
        (tag.get_attribute("data-name"), tag.get_attribute("data-effect")) for tag in find(browser, ".text .tag")
    ] == [
        ("against bad", "99% without it"),
        ("bad", "the others are enough"),
        ("", "45% without it"),
        ("food", "2% without it"),
        ("price", "3% without it"),
    ]
    assert texts(browser, ".alternative") == [
        "not given: good 4% (expected), from Great pizza (1% without it); "
        "against it: and the waiter was rude (50% without it)"
    ]
    click(browser, "summary", "Phrases (3)")
    assert texts(browser, ".read li")[0].startswith("Great pizza evidence: good +2.5, bad -4.0")
    assert texts(browser, ".read li div") == [
        "against bad: share 100%; 95% sure, and 99% without it; it speaks for good",
        "for bad: share 25%; 95% sure, and 91% without it; the other phrases would be enough",
        "for bad: share 75%; 95% sure, and 45% without it",
    ]
    assert not overflows(browser)


def test_among_several_labels_one_can_be_missed_with_none_in_its_place(browser, page):
    page(REVIEWS)
    assert texts(browser, "#pairs th") == ["Price missed", "Amenity taken for Price", "Amenity missed"]


# Presses each entry and box in turn, and undoes it. Each gives its words, and how many texts it listed.
PRESS_ALL = """
const controls = () => document.querySelectorAll("[data-pick], #controls label:not([hidden], :has(:checked))");
return Array.from(controls(), (_, index) => {
  const control = controls()[index];
  const words = control.textContent;
  control.click();
  const count = document.querySelectorAll("article").length;
  (control.isConnected ? control : document.querySelector(".link[aria-pressed=true]")).click();
  return [words, count];
});
"""


@pytest.mark.parametrize(("search", "box"), [("ba", ""), ("a", "mistakes"), ("", "abstaining")])
def test_every_count_is_the_number_of_texts_that_it_lists_under_any_filter(browser, page, search, box):
    page([*TWEETS, *REVIEWS, ON_HOLD, marked("[A *bad* bag|bad 1]", gold=["good"])])
    find(browser, "#search")[0].send_keys(search)
    if box:
        click(browser, f"#{box}")
    pressed = browser.execute_script(PRESS_ALL)
    assert len(pressed) > 10
    assert [(words, count) for words, count in pressed if int(re.findall(r"\d+", words)[-1]) != count] == []


def test_the_overview_follows_the_search_and_sorts_by_any_column(browser, page):
    page(TWEETS)
    for title, order in [
        ("Expected", "bad neutral good"),
        ("Expected", "good neutral bad"),
        ("Recall", "bad neutral good"),
        ("Label", "bad good neutral"),
    ]:
        click(browser, "#legend thead button", title)
        assert texts(browser, "#legend .chip") == order.split()
    assert texts(browser, "#legend .phrases")[::2] == ["delay (3) as in a long delay", ""]
    find(browser, "#search")[0].send_keys("bag")
    assert label_counts(browser) == [("bad", 2, 2), ("good", 1, 0), ("neutral", 0, 1)]
    assert texts(browser, "#pairs .count") == ["1 text", "1 text"]
    assert texts(browser, ".score div")[:3] == ["50%"] * 3


@in_each_browser
def test_with_mistakes_only_no_figure_counts_a_text_that_is_right(browser, page):
    page([*TWEETS, *REVIEWS])
    click(browser, "#mistakes")
    shown = find(browser, "#overview")[0].text.partition("\n")[2]  # without the line that names the filter
    assert set(texts(browser, ".score div")) == {"–"} and "there is no curve" in shown
    page([*TWEETS[:3], TWEETS[5], *REVIEWS[2:5]], labels=["good", "bad", "neutral", "Food", "Amenity", "Price"])
    click(browser, "#mistakes")
    assert find(browser, "#overview")[0].text == shown


@in_each_browser
def test_the_curve_is_one_press_from_the_top_and_takes_a_precision(browser, page):
    page([*TWEETS, marked("[*Great*|good 1]", score=0.99765, gold=["good"])], phone=True)
    click(browser, "#to-curve", "it can answer 44% alone at 95% precision")
    assert in_sight(browser, "#wanted, #plot, #chosen-cut")
    for typed, words in [
        ("80", "it answers 67% (6 texts), and 83% of those are right. Each is at least 90% sure."),
        ("50", "it answers 100% (9 texts), and 56%"),
        ("101", "Not even its surest answers are 101% right."),
    ]:
        retype(browser, "#wanted", typed)
        assert words in find(browser, "#chosen-cut")[0].text
    find(browser, "#answered")[0].send_keys(Keys.HOME)
    assert find(browser, "#chosen-cut")[0].text.endswith("at least 99% sure.")


def test_the_curve_parts_no_tie_and_shows_what_abstaining_gives(browser, page):
    page(TWEETS)
    slider = find(browser, "#answered")[0]
    for keys, words in [
        ([Keys.HOME], "it answers 13% (1 text), and 100% of those are right. Each is at least 99% sure"),
        ([Keys.PAGE_UP] * 4, "it answers 63% (5 texts), and 80% of those are right. Each is at least 90% sure"),
        ([Keys.END], "it answers 100% (8 texts), and 50% of those are right. Each is at least 60% sure"),
    ]:
        slider.send_keys(*keys)
        assert words in find(browser, "#chosen-cut")[0].text
    assert "it answers 88% (7 texts), and 57%" in find(browser, "#own-cut")[0].text
    [line], [dot] = boxes(browser, "#plot .line"), boxes(browser, "#plot .chosen")
    assert dot["left"] < line["right"] < dot["right"] and dot["top"] < line["bottom"] < dot["bottom"]
    page([marked("[one|a 1]")] * 5)
    assert not find(browser, "#curve")[0].is_displayed() and not find(browser, "#confusions")[0].is_displayed()


def test_show_more_takes_the_keyboard_to_the_first_new_text(browser, page):
    page([result(f"text {number}") for number in range(230)])
    for first in (100, 200):
        find(browser, "#more")[0].send_keys(Keys.ENTER)
        assert browser.switch_to.active_element == find(browser, "article")[first]
        assert press(browser, Keys.TAB) == find(browser, ".tree-fold summary")[first]
    assert not find(browser, "#more")[0].is_displayed()


@pytest.mark.parametrize("phone", [False, True])
def test_a_nodes_probabilities_are_whole_at_the_edge_of_the_window(browser, page, phone):
    page([*BANKING[:9], result("well " * 40 + "the cheque", {LONG_NAMES[3]: "the cheque"})], phone=phone)
    open_tree(browser, 9)
    code = """
    document.querySelector(".tree g").focus();
    scrollBy(0, document.querySelector(".tree").getBoundingClientRect().top - innerHeight + 140);
    const panel = document.querySelector(".odds");
    return [innerWidth, innerHeight, [panel, ...panel.children].some((part) => part.scrollWidth > part.clientWidth)];
    """
    width, height, clipped = browser.execute_script(code)
    [odds], [tree] = boxes(browser, ".odds"), boxes(browser, ".tree")
    assert tree["bottom"] > height >= odds["bottom"] - 1 and odds["right"] <= width and not clipped


def test_printing_keeps_the_highlights_where_backgrounds_are_left_out(browser, page):
    page(marked("[a *delay*|bad 1]") | {"tree": []})
    document = base64.b64decode(browser.execute_cdp_cmd("Page.printToPDF", {"printBackground": False})["data"])
    streams = re.findall(rb"/FlateDecode[^>]*>> stream\n(.*?)\nendstream", document, re.DOTALL)
    fills = re.findall(rb"([\d.]+) ([\d.]+) ([\d.]+) rg", b"".join(map(zlib.decompress, streams)))
    assert COLOURS[0] in {"#" + "".join(f"{round(255 * float(part)):02X}" for part in fill) for fill in fills}


def test_labels_of_one_text_differ_in_colour_however_many_there_are(browser, page):
    page(marked(" ".join(f"[word|{name} 1]" for name in LONG_NAMES[::8])), labels=LONG_NAMES)
    marks = [mark.value_of_css_property("background-color") for mark in find(browser, ".text mark")]
    assert len(set(marks)) == len(marks) == 10
    assert len({box.value_of_css_property("fill") for box in wait_for(browser, ".tree .stop rect")}) == 10


def test_a_report_of_nothing_says_so(browser, page):
    page([])
    assert find(browser, "#no-rows")[0].text == "There are no texts."


@pytest.mark.parametrize("in_notebook", [False, True])
def test_markup_stays_text(browser, tokenizer, tmp_path, in_notebook):
    model = classifier(tokenizer, multi_label=False, id2label={0: MARKUP, 1: "__proto__" + MARKUP})
    made = pipeline("span-explanation", model=model, tokenizer=tokenizer)(
        f"😀 {MARKUP} play", return_tree=True, return_details=True
    )
    page = render_html([made | {"gold": ["__proto__"], "columns": {MARKUP: MARKUP}}] * 2, title="</title>" + MARKUP)
    (tmp_path / "r.html").write_text(
        '<meta charset="utf-8">' + page._repr_html_() if in_notebook else page, encoding="utf-8"
    )
    browser.get((tmp_path / "r.html").as_uri())
    if in_notebook:
        browser.switch_to.frame(0)
    wait_for(browser, ".tree")
    click(browser, "#confusions summary")
    click(browser, "#pairs .link")  # it writes to the history, which a notebook's frame must allow
    assert texts(browser, ".text") == [made["text"]] * 2 and texts(browser, "h1") == ["</title>" + MARKUP]
    assert texts(browser, ".text mark") == [span["text"] for span in drawn_spans(made["text"], made["spans"])] * 2
    assert not find(browser, "img") and browser.execute_script("return performance.getEntriesByType('resource')") == []
    assert script_errors(browser) == []
