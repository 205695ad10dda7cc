"""The server's page in a real browser, as a visitor uses it."""

import threading
from contextlib import contextmanager

import pytest
from browsers import PHONE, in_each_browser, in_sight, overflows, resize
from loopback import MadeUp, serving
from rendering.made_results import DINNER, LUNCH
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.ui import WebDriverWait
from tiny import classifier

from modeling_symneural import SpanExplanationPipeline
from symneural.serving.page import Introduction

TEXT = "🙄 Been on hold for 58 minutes, what a hot mess"  # the server's offsets are not JavaScript's
MANY_LABELS = [f"a_rather_long_name_for_label_{number}" for number in range(77)]


def phrase(words, label):
    start = TEXT.index(words)
    return {"label": label, "score": 0.9, "start": start, "end": start + len(words), "text": words}


def result(labels=("billing", "delivery", "service")):
    """The last label has two phrases, and the first has no clear evidence."""
    first, *others, last = labels
    return {
        "labels": [{"label": last, "score": 0.93}, {"label": first, "score": 0.55}],
        "spans": [
            {"label": first, "score": 0.5, "start": 0, "end": 0, "text": "", "share": 0, "cores": []},
            phrase("on hold for 58 minutes", last) | {"share": 0.71, "cores": [phrase("hold", last)]},
            phrase("a hot mess", last) | {"share": 0.2, "cores": [phrase("mess", last)]},
        ],
        "alternatives": [{"label": label, "score": 0.2 / rank, "spans": []} for rank, label in enumerate(others, 1)],
    }


class Visitor:
    def __init__(self, browser):
        self.browser = browser

    def all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def texts(self, selector):
        return [found.text for found in self.all(selector) if found.is_displayed()]

    def sees(self, selector, words=""):
        """The text of the element, once it is shown with these words."""
        script = "const e = document.querySelector(arguments[0]); return e?.checkVisibility() ? e.innerText : null"

        def shown(_):
            text = self.browser.execute_script(script, selector)
            return text is not None and words in text and [text]

        return WebDriverWait(self.browser, 20, 0.02).until(shown, f"{selector} never showed {words!r}")[0]

    def types(self, *keys):
        """Wherever the focus is."""
        ActionChains(self.browser).send_keys(*keys).perform()

    def sends(self, text):
        self.sees("#ask")
        self.browser.execute_script("document.querySelector('textarea').value = arguments[0]", text)
        self.all("textarea")[0].send_keys(Keys.ENTER)


@pytest.fixture
def visit(browser):
    @contextmanager
    def visit(pipeline, **options):
        with serving(pipeline, **options) as port:
            browser.get(f"http://127.0.0.1:{port}/")
            yield Visitor(browser)
        browser.execute_script("sessionStorage.clear()")  # a later server may get the same port

    return visit


def test_it_says_what_the_model_is_for_and_offers_an_example(visit):
    with visit(MadeUp(), introduction=Introduction("Tickets", "Sorts complaints.", ["Where is it?"])) as page:
        introduction = page.sees("header", "Tickets")
        assert "Sorts complaints." in introduction and "picks all that fit from 3 labels" in introduction
        assert page.texts("#labels li") == ["billing", "delivery", "service"]
        page.all("#examples button")[0].click()
        assert "None of the labels fits" in page.sees("#answer", "Where is it?")


def test_the_answer_has_its_labels_first_then_their_phrases_then_the_other_labels(visit):
    with visit(MadeUp(lambda _: result())) as page:
        page.sends(TEXT)
        assert page.sees("#answer").startswith("service 93% likely")
        assert page.texts(".text") == [TEXT] and page.texts(".text strong") == ["hold", "mess"]
        strong, weak = (mark.value_of_css_property("background-color") for mark in page.all("mark"))
        assert strong != weak
        assert page.texts(".evidence li") == ["“on hold for 58 minutes”\n71%", "“a hot mess”\n20%"]
        assert "No clear evidence" in page.texts(".evidence")[1]
        assert page.texts(".others li") == ["delivery\n20%\nNo phrase speaks for it."]


@in_each_browser
def test_it_says_what_each_phrase_does_and_why_a_label_was_not_given(visit):
    with visit(MadeUp(lambda _: DINNER, ["bad", "good"], multi_label=False)) as page:
        page.sends(DINNER["text"])
        assert page.sees(".text") == DINNER["text"] and page.texts(".text .against") == ["Great pizza"]
        assert page.texts(".evidence li") == [
            "“and the waiter was rude”\n75%\n95% likely, and 45% without it.",
            "“but we waited an hour”\n25%\n95% likely, and 91% without it. The other phrases would be enough.",
        ]
        assert page.texts(".objections li p") == ["It speaks for good; bad is 95% likely, and 99% without it."]
        assert page.texts(".others li p") == [
            "For it: “Great pizza” (1% without it)",
            "Against it: “and the waiter was rude” (50% without it)",
        ]
        assert not page.texts(".notice")


def test_a_phrase_of_several_labels_is_marked_once_with_all_their_names(visit):
    with visit(MadeUp(lambda _: LUNCH, ["food", "price"])) as page:
        page.sends(LUNCH["text"])
        assert page.sees(".text") == LUNCH["text"] and page.texts(".text strong") == ["cheap", "tasty"]
        assert [mark.get_attribute("data-label") for mark in page.all("mark")] == ["food, price"]


@pytest.mark.parametrize(
    ("multi_label", "given", "other", "words"),
    [
        (False, 0.51, 0.48, ["delivery is nearly as likely, at 48%"]),
        (False, 0.55, 0.25, []),
        (True, 0.55, 0.1, ["billing is only 55% likely"]),
        (True, 0.99, 0.47, ["delivery was not given, but is 47% likely"]),
    ],
)
def test_a_near_tie_is_called_one(visit, multi_label, given, other, words):
    alternatives = [{"label": "delivery", "score": other, "spans": []}]
    answer = {"labels": [{"label": "billing", "score": given}], "alternatives": alternatives}
    with visit(MadeUp(lambda _: answer, multi_label=multi_label)) as page:
        page.sends("one")
        page.sees("#answer")
        assert page.texts(".close") == [f"A close call: {part}." for part in words]


@in_each_browser
def test_while_the_server_reads_the_form_is_busy_and_sends_nothing_more(visit):
    go = threading.Event()
    with visit(model := MadeUp(lambda _: go.wait(30) and {})) as page:
        page.sends("one")
        page.types("more", Keys.ENTER)
        assert page.sees("#status") == "Reading…" and page.all("#ask[aria-busy=true] [aria-disabled=true]")
        go.set()
        page.sees("#answer", "one")
        assert not page.texts("#problem") and not page.all("[aria-disabled=true]")
    assert model.calls == [["one"]]


@in_each_browser
def test_the_next_text_replaces_the_last_and_clearing_keeps_the_answer(visit):
    with visit(MadeUp()) as page:
        page.sends("one")
        page.sees("#answer", "one")
        page.types("two", Keys.ENTER)
        assert page.sees("#answer .text", "two") == "two"
        page.all("#forget")[0].click()
        assert page.texts("#answer .text") == ["two"] and not page.texts("#earlier")
        page.types("three", Keys.ENTER)
        assert page.sees("#answer .text", "three") == "three" and page.texts("#tries summary") == ["No label · two"]


@in_each_browser
def test_on_a_phone_an_error_and_the_marks_of_a_long_text_are_in_sight(visit, browser):
    dull = "We went there on a Monday. " * 30
    text = f"{dull}It was cold. {dull}"
    span = {"label": "service", "score": 0.9, "start": len(dull), "end": len(dull) + 11, "text": "It was cold"}
    answer = {"labels": [{"label": "service", "score": 0.9}], "spans": [span]}
    resize(browser, PHONE)
    with visit(MadeUp(lambda _: answer), introduction=Introduction("Tickets", dull[:300], ["An example"] * 9)) as page:
        page.sends("long " * 500)
        page.sees("#problem", "too long")
        assert in_sight(browser, "#problem")
        page.sends(text)
        assert page.sees("mark") == "It was cold" and in_sight(browser, ".verdict, mark")
        for fold in page.all(".fold"):
            fold.click()
        assert page.sees(".text") == text


def test_spans_may_overlap_and_lack_shares_and_cores(visit):
    spans = [phrase("on hold for 58", "service"), phrase("58 minutes", "billing")]
    with visit(MadeUp(lambda _: result() | {"spans": spans})) as page:
        page.sends(TEXT)
        assert page.sees(".text") == TEXT and page.texts(".evidence li") == ["“on hold for 58”", "“58 minutes”"]


def test_it_says_why_the_model_abstains_and_that_a_text_was_cut(visit):
    with visit(MadeUp(lambda item: {"abstain": item["text"], "truncated": True})) as page:
        for reason, words in {"unreadable": "cannot read", "unfamiliar": "is unlike", "unsure": "not sure"}.items():
            page.sends(reason)
            assert "A person should check this" in page.sees("#answer .notice", words)
        assert "read only its beginning" in page.sees("#answer")


def test_a_real_pipelines_result_is_shown_and_markup_stays_text(visit, tokenizer):
    text, label = 'play <img src=x onerror="document.title=1"> jazz', "<img src=x>"
    model = classifier(tokenizer, multi_label=False, id2label={0: label, 1: f"{label}!"})
    with visit(SpanExplanationPipeline(model=model, tokenizer=tokenizer), introduction=Introduction(label)) as page:
        page.sends(text)
        assert page.sees(".text") == text and label in page.sees(".verdict") and not page.all("img")


def test_a_model_for_pairs_asks_for_two_texts(visit):
    with visit(MadeUp(lambda _: {"labels": [{"label": "service", "score": 0.5}]}, sentence_pairs=True)) as page:
        page.sees("#task", "two texts")
        page.all("textarea")[1].send_keys("second")
        page.sends("first")
        assert "evidence" not in page.sees("#answer") and page.texts(".text") == ["first", "second"]


def test_earlier_tries_outlast_an_error_and_a_reload(visit, browser):
    with visit(MadeUp()) as page:
        page.sends("one")
        page.sees("#answer", "one")
        page.sends("long " * 500)
        page.sees("#problem", "too long")
        assert not page.texts("#answer")
        page.sends("two")
        page.sees("#answer", "two")
        assert not page.texts("#problem") and page.texts("#tries summary") == ["No label · one"]
        browser.refresh()
        page.sees("#tries", "two")
        page.all("#tries summary")[1].click()
        assert page.texts("#tries .text") == ["one"]
        page.all("#forget")[0].click()
        assert not page.texts("#earlier")


def test_shift_and_enter_starts_a_new_line(visit):
    with visit(MadeUp()) as page:
        page.sees("#ask")
        page.all("textarea")[0].send_keys("one", Keys.SHIFT, Keys.ENTER, Keys.NULL, "two", Keys.ENTER)
        assert page.sees("#answer .text") == "one\ntwo" and not page.texts("#earlier")


def test_a_private_model_asks_for_its_password_before_it_shows_anything(visit, browser):
    with visit(MadeUp(), token="öffne") as page:
        page.sees("#unlock", "Ask the person who sent you the link")
        assert "billing" not in browser.page_source and not page.texts("#problem")
        page.all("#token")[0].send_keys("wrong", Keys.ENTER)
        page.sees("#problem", "not right")
        page.all("#token")[0].send_keys(Keys.CONTROL, "a", Keys.NULL, "öffne", Keys.ENTER)
        page.sends("one")
        page.sees("#answer", "one")
        assert "token" not in page.sees("body") and not page.texts("#unlock")


def test_a_server_that_hangs_or_has_gone_is_reported(visit, browser):
    go = threading.Event()
    with visit(MadeUp(lambda _: go.wait(30) and {})) as page:
        page.sees("#ask")
        browser.execute_script("const t = AbortSignal.timeout.bind(AbortSignal); AbortSignal.timeout = ms => t(ms/100)")
        page.sends("one")
        page.sees("#problem", "did not answer within 30 seconds")
        go.set()
        browser.refresh()
        page.sees("#ask")
    page.sends("two")
    page.sees("#problem", "cannot be reached")
    assert not page.texts("#status") and page.all("textarea")[0].get_property("value") == "two"


def test_77_labels_fit_a_phone(visit, browser):
    resize(browser, PHONE)
    with visit(MadeUp(lambda _: result(MANY_LABELS), MANY_LABELS)) as page:
        page.sends(TEXT)
        assert "72 more" in page.sees("#answer") and "Its 77 labels" in page.sees("#labels")
        assert len({name.value_of_css_property("background-color") for name in page.all(".name")}) == 2
        browser.execute_script("for (const fold of document.querySelectorAll('details')) fold.open = true")
        assert not overflows(browser)
