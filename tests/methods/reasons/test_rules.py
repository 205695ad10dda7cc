"""A rule sets the evidence of the phrases that hold its words, and of no others."""

import json
import shlex

import pytest
import torch
from tiny import assert_results_close, everyday, make_tokenizer, write_jsonl
from transformers import pipeline

import symneural
from symneural.data import InputError
from symneural.rendering.report_rows import page_row
from symneural.training import save_model
from symneural.training.storage.locking import LOCK

TASKS = {
    "one label": ("wordpiece", {}),
    "a background": ("sentencepiece", {"background_label": "rain", "logit_temperature": 1.7}),
    "several labels": ("byte_level", {"multi_label": True}),
    "at most one": ("wordpiece", {"multi_label": True, "at_most_one_label": True, "nothing_label": "none"}),
}
OTHERS = ["play some music. thanks.", "jazzing now", "the ajazz", "", "book a table"]


def tiny(kind="wordpiece", cut_at=".", **settings):
    model = everyday(make_tokenizer(kind), cut_at=cut_at, **settings)
    return pipeline("span-explanation", model=model, tokenizer=make_tokenizer(kind), device="cpu")


@pytest.fixture(params=TASKS)
def explain(request):
    kind, settings = TASKS[request.param]
    return tiny(kind, **settings)


@pytest.fixture
def folder(tmp_path):
    explain = tiny(cut_at=None)
    save_model(explain.model, explain.tokenizer, tmp_path / "model")
    return tmp_path / "model"


def test_a_rule_moves_only_texts_with_its_words_and_can_be_undone(explain):
    texts = ["please. some jazz now.", "JAZZ", "now jAzZ", *OTHERS]
    before = explain(texts, top_k=None)
    symneural.rules(explain, means=("Jazz.", "BOOK"))
    after = explain(texts, top_k=None)
    assert after[3:] == before[3:]
    for text, result in zip(texts[:3], after, strict=False):
        [span] = [span for span in result["spans"] if "rule" in span]
        assert (span["label"], span["rule"], span["cores"][0]["text"].lower()) == ("book", 1, "jazz")
        assert result["labels"][0]["score"] > 0.99
        without = explain.probabilities(text[: span["start"]] + text[span["end"] :])["book"]
        assert without == pytest.approx(span["score_without"], abs=1e-4)
    assert symneural.rules(explain, remove=1) == {"rules": []}
    assert explain(texts, top_k=None) == before and explain.model.config.rules is None


def test_never_takes_all_support_away(explain):
    symneural.rules(explain, never=("jazz", "music"))
    assert explain.probabilities("some jazz")["music"] < 1e-5
    assert explain.probabilities("thanks. some jazz.")["music"] <= explain.probabilities("thanks.")["music"] + 1e-6


@pytest.mark.parametrize("kind", ["wordpiece", "sentencepiece", "byte_level"])
def test_words_match_whole_and_with_any_apostrophe(kind):
    explain = tiny(kind, multi_label=True)
    symneural.rules(explain, means=("don’t play", "book"))
    symneural.rules(explain, means=("won", "rain"))
    texts = ["now DON'T  play", "don't playing", "i won", "i won't", "w on"]
    assert [[x["rule"] for x in result["spans"] if "rule" in x] for result in explain(texts)] == [[1], [], [2], [], []]


def test_letters_that_are_spelled_in_bytes_match_in_either_case():
    explain = tiny("byte_level")
    symneural.rules(explain, means=("ёж", "book"))
    assert ["rule" in result["spans"][0] for result in explain(["now ЁЖ", "Ёж", "уж"])] == [True, True, False]


def test_a_class_without_evidence_silences_the_others():
    explain = tiny(background_label="rain")
    symneural.rules(explain, means=("jazz", "rain"))
    assert explain.probabilities("play jazz")["rain"] == pytest.approx(1)
    assert explain.probabilities("book. play jazz.") == pytest.approx(explain.probabilities("book."), abs=1e-5)
    with pytest.raises(InputError, match="No phrase is evidence for 'rain'"):
        symneural.rules(explain, never=("play", "rain"))


def test_longer_words_override_their_part():
    explain = tiny()
    symneural.rules(explain, means=("no jazz", "rain"))
    symneural.rules(explain, means=("jazz", "music"))
    assert [result["spans"][0]["rule"] for result in explain(["no jazz", "play jazz"])] == [1, 2]


def test_training_is_blind_to_rules():
    explain = tiny()
    inputs = explain.tokenizer(["play jazz"], return_tensors="pt", return_token_type_ids=False)
    before = explain.model(**inputs, labels=torch.tensor([1])).loss
    symneural.rules(explain, never=("jazz", "music"))
    assert explain.model(**inputs, labels=torch.tensor([1])).loss == before


def test_the_preview_writes_nothing_and_warns_of_negations(folder, tmp_path, capsys):
    explain = symneural.load(folder)
    explain.model.config.backbone_config.unit = "text"
    old = explain("not some jazz")["labels"][0]["label"]
    new = "book" if old != "book" else "rain"
    data = [{"text": "play now", "label": new}, {"text": "not some jazz", "label": old}]
    report = symneural.rules(explain, means=("jazz", new), data=data, dry_run=True)
    assert (report["moved"], report["fixed"], report["broken"], report["negated"]) == (1, 0, 1, ["not some jazz"])
    assert [(row["index"], row["new"]["labels"]) for row in report["changed_rows"]] == [(1, [new])]
    assert "also catches 'not some jazz'" in capsys.readouterr().err and explain.model.config.rules is None


def test_the_command_stores_a_rule_and_a_refusal_changes_nothing(folder, tmp_path, cli, cli_error):
    def files():
        return {path.name: path.read_bytes() for path in folder.iterdir()}

    original, data = files(), write_jsonl(tmp_path / "rows.jsonl", [{"text": "jazz"}, {"text": "now"}])
    assert "1 of the 2 rows" in cli("rules", folder, "--means", "jazz", "book", "--data", data, "--dry_run")
    assert files() == original
    cli("rules", folder, "--means", "jazz", "book")
    listed = [{"number": 1, "words": "jazz", "kind": "means", "label": "book"}]
    assert json.loads(cli("rules", folder, "--json")) == {"rules": listed}
    ruled = files()
    for flags, message in [
        (["--means", "play", "musik"], "Did you mean 'music'?"),
        (["--never", "JAZZ", "book"], "Rule 1 ('jazz' means 'book') contradicts"),
        (["--means", "jazz", "rain"], "contradicts"),
        (["--means", "jazz", "book"], "already"),
        (["--means", " , ", "book"], "does not read"),
        (["--means", "雨", "book"], "does not read"),
        (["--means", "now " * 15, "book"], "at most 14"),
        (["--means", "a", "book", "--means", "b", "book"], "one change"),
        (["--remove", "2"], "no rule 2"),
    ]:
        assert message in cli_error("rules", folder, *flags)
    assert files() == ruled and LOCK not in ruled
    cli("rules", folder, "--remove", "1")
    assert files()["model.safetensors"] == original["model.safetensors"]
    assert json.loads(files()["config.json"]) == json.loads(original["config.json"])


@pytest.mark.filterwarnings("ignore::symneural.ModelWarning")
def test_rules_hold_in_the_export_and_after_further_training(folder, tmp_path, cli):
    cli("rules", folder, "--means", "jazz", "book")
    cli("rules", folder, "--never", "now", "rain")
    cli("export", folder, tmp_path / "export")
    texts = ["play JAZZ", "now", *OTHERS]
    assert_results_close(symneural.load(tmp_path / "export")(texts), symneural.load(folder)(texts))
    rows = [{"text": "play jazz", "label": "music"}, {"text": "a table", "label": "book"}]
    with pytest.warns(symneural.ModelWarning, match="rules on 'now' are dropped"):
        trained = symneural.train(rows, model_name_or_path=folder, max_steps=1, keep_labels=False)
    assert trained("jazz")["spans"][0]["rule"] == 1


def test_the_report_offers_a_quoted_command_for_a_wrong_span():
    text = "-$(rm x) it's\n\x1b"
    span = {"label": "-a b", "score": 1.0, "start": 0, "end": len(text), "text": text, "score_without": 0.1}
    result = {"text": text, "truncated": False, "labels": [{"label": "-a b", "score": 1.0}], "spans": [span]}
    [command] = page_row(result | {"gold": ["c"]}, model="my model")["commands"]
    assert shlex.split(command) == ["symneural", "rules", "my model", "--never", " -$(rm x) it's", " -a b"]
    assert page_row(result | {"gold": ["-a b"]})["commands"] == []
    assert page_row(result | {"spans": [span | {"rule": 2}]})["commands"] == ["symneural rules MODEL --remove 2"]


def test_the_page_shows_the_command(browser, tmp_path):
    explain = tiny()
    label = explain("play jazz")["labels"][0]["label"]
    page = symneural.show(explain, [{"text": "play jazz", "label": "book" if label != "book" else "rain"}])
    (tmp_path / "page.html").write_text(page, encoding="utf-8")
    browser.get((tmp_path / "page.html").as_uri())
    command = browser.find_element("css selector", ".commands code").get_attribute("textContent")
    assert command.startswith("symneural rules MODEL --never ") and command.endswith(label)
