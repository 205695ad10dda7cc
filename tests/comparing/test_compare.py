"""`compare`: its figures on made-up results, and the command on saved models."""

import json
from pathlib import Path

import pytest
from browsers import PHONE, boxes, in_each_browser, overflows, resize
from tiny import classifier, write_jsonl

import symneural
from symneural.comparing import render_comparison
from symneural.comparing.differences import Answers, differences, verdict
from symneural.comparing.phrases import phrase_changes
from symneural.data import Example

CHECKPOINTS = Path(__file__).parents[1] / "checkpoints"


def result(*labels, spans=()):
    return {"labels": [{"label": label} for label in labels], "spans": list(spans)}


def span(text, label="a", **more):
    return {"label": label, "start": 0, "end": len(text), "text": text, **more}


def compared(gold, old, new):
    """Each letter is the label of a row."""
    sides = (Answers([result(label) for label in side], sorted(set(side))) for side in (old, new))
    return differences([Example(str(row), (label,)) for row, label in enumerate(gold)], *sides)


def test_rows_are_fixed_broken_or_neither():
    found = compared("aaaabb", "abbcbb", "aaabab")
    assert (found["fixed"], found["broken"]) == (2, 1)
    assert [[row["index"] for row in found[name]] for name in ("fixed_rows", "broken_rows")] == [[1, 2], [4]]
    assert found["scores"]["accuracy"] == pytest.approx({"old": 3 / 6, "new": 4 / 6, "change": 1 / 6})
    assert list(found["labels"]) == ["b", "c", "a"]
    assert found["labels"]["a"]["change"] == pytest.approx(0.75 - 0.4)


@pytest.mark.parametrize(
    ("fixed", "broken", "p_value", "word"),
    [(0, 0, 1, "may be noise"), (5, 0, 2 / 32, "may be noise"), (9, 1, 22 / 1024, "better"), (0, 6, 2 / 64, "worse")],
)
def test_only_changed_rows_decide_whether_it_is_noise(fixed, broken, p_value, word):
    found = compared("a" * (fixed + broken + 9), "b" * fixed + "a" * (broken + 9), "a" * (fixed + 9) + "b" * broken)
    assert found["p_value"] == pytest.approx(p_value) and word in verdict(found)


def test_the_copies_of_a_text_are_one_piece_of_evidence():
    examples = [Example("Thanks" + "!" * row, ("a",)) for row in range(20)] + [Example("other", ("a",))]
    old, new = (Answers(list(map(result, side)), ["a", "b"]) for side in ("b" * 20 + "a", "a" * 20 + "b"))
    found = differences(examples, old, new)
    assert (found["fixed"], found["fixed_texts"], found["broken_texts"], found["p_value"]) == (20, 1, 1, 1)
    assert "or 1 and 1 distinct texts. The difference may be noise" in verdict(found)


def test_an_added_class_shows_what_it_found_and_what_the_old_ones_lost():
    found = compared("aabbnn", "aabbab", "aabnnb")
    assert (found["labels"]["n"]["old_recall"], found["labels"]["n"]["new_recall"]) == (0, 0.5)
    assert found["scores"]["accuracy_on_shared_labels"] == {"old": 1, "new": 0.75, "change": -0.25}


def test_no_label_equals_the_class_that_stands_for_it_and_unknown_labels_do_not_count():
    examples = [Example("x", ("other",)), Example("y", ("a",), unknown_labels=("b",))]
    old = Answers([result("other"), result("a")], ["a", "b", "other"])
    found = differences(examples, old, Answers([result(), result("a", "b")], old.classes, "other"))
    assert found["scores"]["accuracy"] == {"old": 1, "new": 1, "change": 0}


def test_in_a_single_label_task_an_unknown_label_is_a_wrong_one():
    sides = (Answers([result(label)], ["a", "b"]) for label in "ab")
    [row] = differences([Example("x", ("a",), unknown_labels=("b",))], *sides)["broken_rows"]
    assert row["new"]["labels"] == ["b"]


def test_phrases_are_grouped_by_their_cores_and_weighed_by_their_shares():
    def late(text, share):
        return span(text, share=share, cores=[{"text": "Late"}])

    old = [result(spans=[late("so Late", 1.0)]), result(spans=[span("", share=0, cores=[])])]
    new = [result(spans=[late("Late again", 0.25), span("rude", share=0.5, cores=[])])]
    changes = [(item["phrase"], item["change"]) for item in phrase_changes(old, new)]
    assert changes == [("late", -0.75), ("rude", 0.5)]


def test_against_a_model_without_cores_whole_spans_are_compared():
    new = [result(spans=[span("so late", share=0.9, cores=[{"text": "late"}])])]
    assert phrase_changes([result(spans=[span("so late")])], new) == []


def test_the_page_keeps_text_as_text(browser, tmp_path):
    text, label = "<b>😀 late</b> <script>document.title = 1</script>", '"><i>a'
    old, new = Answers([result("b")], ["b"]), Answers([result(label, spans=[span(text[:9], label)])], [label])
    page = tmp_path / "page.html"
    page.write_text(render_comparison(differences([Example(text, (label,))], old, new), "<u>"), encoding="utf-8")
    browser.get(page.as_uri())
    assert [item.text for item in browser.find_elements("css selector", "#fixed p")] == [text, text]
    [mark] = browser.find_elements("css selector", "#fixed mark")
    assert (mark.text, mark.get_attribute("title"), browser.title) == (text[:9], label, "<u>")


@in_each_browser
def test_the_page_has_a_key_to_its_colours_and_fits_a_phone(browser, tmp_path):
    labels = ("balance_not_updated_after_cheque_or_cash_deposit", "late")
    new = Answers([result(*labels, spans=[span("so late", label) for label in labels])], labels)
    found = differences([Example("so late again", labels)], Answers([result("late")], labels), new)
    (page := tmp_path / "page.html").write_text(render_comparison(found), encoding="utf-8")
    resize(browser, PHONE)
    browser.get(page.as_uri())
    browser.find_element("css selector", "#phrases summary").click()
    assert not overflows(browser) and max(box["right"] for box in boxes(browser, "td")) <= PHONE["width"]
    for kind, colour in [(".gain", "color"), ("mark", "background-color")]:
        key, used = (browser.find_element("css selector", f"{part} {kind}") for part in ("#key", "table"))
        assert key.text and key.value_of_css_property(colour) == used.value_of_css_property(colour)


@pytest.fixture(scope="module")
def models(tokenizer, tmp_path_factory):
    folders = [tmp_path_factory.mktemp("model") for _ in range(2)]
    for seed, folder in enumerate(folders):
        classifier(tokenizer, multi_label=False, seed=seed).save_pretrained(folder)
        tokenizer.save_pretrained(folder)
    return folders


def test_the_command_agrees_with_the_function_and_with_evaluate(models, cli, tmp_path):
    old, new = map(symneural.load, models)
    texts = ["play some jazz", "book a table", "please", "wake me up at six", "thanks"]
    rows = [{"text": text, "label": label} for text in texts for label in old.model.config.class_names]
    command = ["compare", *models, "--data", write_jsonl(tmp_path / "rows.jsonl", rows[::2])]
    found = json.loads(cli(*command, "--json", "--output", tmp_path / "page.html"))
    assert found == symneural.compare(old, new, rows[::2])
    assert found["scores"]["macro_f1"]["new"] == symneural.evaluate(new, rows[::2])["macro_f1"]
    assert verdict(found) in cli(*command) and verdict(found) in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_mistakes_end_in_one_message_and_leave_no_file(models, cli_error, requests_file, tmp_path):
    command = ["compare", models[0], CHECKPOINTS / "v1/gumbel_pairs", "--data", requests_file, "--output"]
    assert "end the name in .html" in cli_error(*command, requests_file)
    assert "pairs of texts" in cli_error(*command, tmp_path / "page.html")
    assert not list(tmp_path.iterdir())
