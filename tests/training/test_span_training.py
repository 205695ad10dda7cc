"""`--train_on_spans`, from a file to the spans that the model shows."""

from statistics import fmean

import pytest
import torch
from safetensors.torch import load_file
from tiny import TEXTS, classifier, make_tokenizer, request_rows, write_jsonl

import symneural
from symneural.cli import main
from symneural.data import Example
from symneural.training.continuing.made_up_texts import made_up_texts
from symneural.training.continuing.rehearsal import drift
from symneural.training.loop.token_budget import split_batch
from symneural.training.loop.trainers import collate
from symneural.training.rows.labelled_rows import LabelledRows
from symneural.training.rows.span_rows import repeats


def last_words(rows):
    """Spans that no model would find from the labels: a phrase's last word, with all the filler after it."""
    for row in rows:
        if len(row["labels"]) == 1:
            [span] = row["spans"]
            start = row["text"].rindex(" ", 0, span["end"]) + 1
            yield row | {"spans": [span | {"start": start, "end": len(row["text"])}]}


@pytest.mark.parametrize(
    "flags",
    [
        {"recipe": "values", "problem_type": "multi_label_classification", "max_steps": 60},
        {"recipe": "reasons", "problem_type": "multi_label_classification", "max_steps": 180},
        {"recipe": "reasons", "max_steps": 90},
    ],
    ids=["values", "several labels", "one label"],
)
def test_a_few_rows_teach_where_spans_lie(encoder_folder, flags):
    rows = list(last_words(request_rows(160)))
    explain = symneural.train(
        rows[:24] + [row | {"spans": []} for row in rows[24:]],
        train_on_spans=True,
        model_name_or_path=encoder_folder,
        config_overrides={"hidden_size": 32, "intermediate_size": 32, "parser_hidden_size": 8},
        parser_learning_rate=1e-2,
        learning_rate=1e-2,
        per_device_train_batch_size=16,
        disable_tqdm=True,
        **flags,
    )
    results = explain([row["text"] for row in rows[24:]])
    if flags["recipe"] == "values":
        assert symneural.evaluate(explain, rows[24:])["span_f1"] > 0.8
    else:  # a span is a whole phrase, so it is the core that must move to the phrase's last word or the filler
        firsts = [row["spans"][0]["start"] for row in rows[24:]]
        cores = [[core["start"] for span in result["spans"] for core in span["cores"]] for result in results]
        assert fmean(min(starts, default=0) >= first for starts, first in zip(cores, firsts, strict=True)) > 0.8


def test_without_the_flag_spans_change_nothing_and_the_run_says_so(tiny_flags, tmp_path, capsys):
    rows, weights = list(request_rows(12)), []
    for name, data in (("with", rows), ("without", [{"text": row["text"], "labels": row["labels"]} for row in rows])):
        file = write_jsonl(tmp_path / f"{name}.jsonl", data)
        flags = ["--max_steps=2", "--word_bonus=0", f"--train_file={file}", f"--output_dir={tmp_path / name}"]
        main(["train", *tiny_flags, *flags])
        assert ("have spans, which are not used" in capsys.readouterr().err) == (name == "with")
        weights.append(load_file(tmp_path / name / "model.safetensors"))
    torch.testing.assert_close(*weights, atol=0, rtol=0)


@pytest.mark.parametrize("kind", ["wordpiece", "byte_level", "unigram"])
def test_spans_become_whole_words_as_far_as_the_text_is_read(kind):
    text, tokenizer = "now playing jazz for me please", make_tokenizer(kind)
    spans = ((6, 9, "a"), (11, 17, "b"), (16, 17, "a"), (17, 30, "a"), (24, 30, "b"), (0, 3, "nothing"))
    example = Example(text, ("a", "b"), spans, rejected_spans=((0, 2, "b"),))
    kept = tokenizer("now playing jazz for me")["input_ids"]
    [row] = LabelledRows([example], tokenizer, {"a": 0, "b": 1}, len(kept), spans=True).rows

    def phrases(name):
        return [(tokenizer.decode(kept[start:end]).strip(), label) for start, end, label in row[name]]

    assert phrases("gold_spans") == [("playing", 0), ("jazz", 1), ("for me", 0)]
    assert phrases("rejected_spans") == [("now", 1)]


def test_spans_stay_with_their_rows_in_the_parts_of_a_batch(tokenizer):
    examples = [Example("play " * count, ("a",), ((5 * count - 5, 5 * count, "a"),)) for count in (1, 6, 3)]
    rows = LabelledRows([*examples, Example("now", ("a",))], tokenizer, {"a": 0}, 64, spans=True)
    parts = split_batch(collate([rows[row] for row in range(4)]), 8)
    found = [
        (int(mask.sum()), spans.tolist())
        for part in parts
        for mask, spans in zip(part["attention_mask"], part["gold_spans"], strict=True)
    ]
    assert sorted(found) == [(3, [[-1, -1, -1]]), (3, [[1, 2, 0]]), (5, [[3, 4, 0]]), (8, [[6, 7, 0]])]


@pytest.mark.parametrize(("marked", "plain", "more"), [(10, 0, 0), (10, 10, 0), (10, 90, 20), (1, 9000, 3), (0, 9, 0)])
def test_rows_with_spans_are_seen_more_often_where_they_are_few(marked, plain, more):
    with_span = Example("a", ("a",), ((0, 1, "a"),))
    assert repeats([with_span] * marked + [Example("a", ("a",), ())] * plain) == [with_span] * more


@pytest.mark.parametrize(
    ("row", "flags", "message"),
    [
        ({}, [], "no training row"),
        ({"spans": [[0, 4, "music"]]}, ["--head", "root"], "needs --head yield"),
        ({"spans": [[0, 4, "book"]]}, [], "not among the row's labels"),
        ({"rejected_spans": [[0, 4, "musik"]]}, [], "which the model does not have"),
    ],
)
def test_spans_that_cannot_teach_are_refused(tiny_flags, cli_error, tmp_path, row, flags, message):
    rows = [{"text": "play jazz", "label": "music"} | row, {"text": "book a table", "label": "book"}]
    data = ["--train_file", write_jsonl(tmp_path / "rows.jsonl", rows), "--output_dir", tmp_path / "out"]
    assert message in cli_error("train", *tiny_flags, *data, "--train_on_spans", *flags)


def test_corrections_are_learned_and_the_rest_is_not_forgotten(trained):
    # Rows of one label alone, which say that a new word is its phrase.
    texts, others = ["now umbrella", "for me umbrella"], list(request_rows(80, seed=3))
    rows = [{"text": text, "spans": [[text.index("umbrella"), len(text), "rain"]]} for text in texts]
    flags = {"model_name_or_path": trained, "train_on_spans": True, "max_steps": 40, "learning_rate": 1e-2}

    def found(explain):
        """For each text, whether the new word is the core of a span of its label."""
        spans = [[span for span in result["spans"] if span["label"] == "rain"] for result in explain(texts)]
        return [any("umbrella" in span["cores"][0]["text"] for span in row if span["text"]) for row in spans]

    rehearsed = symneural.train(rows, unlabelled_data=[row["text"] for row in request_rows(1100, seed=4)], **flags)
    unrehearsed = symneural.train(rows, rehearse=False, **flags)
    assert not any(found(symneural.load(trained))) and all(found(rehearsed)) and all(found(unrehearsed))
    kept, lost = (symneural.evaluate(explain, others)["micro_f1"] for explain in (rehearsed, unrehearsed))
    assert kept > max(lost, 0.86)


def test_the_model_keeps_its_answers_on_the_texts_that_are_given(trained, tokenizer, monkeypatch, capsys):
    rows, read = [{"text": "now thanks", "spans": [[4, 10, "rain"]]}], set()

    def watched(model, before, input_ids, attention_mask, shift):
        read.update(tokenizer.batch_decode(input_ids * attention_mask, skip_special_tokens=True))
        return drift(model, before, input_ids, attention_mask, shift)

    monkeypatch.setattr("symneural.training.continuing.rehearsal.drift", watched)
    flags = {"model_name_or_path": trained, "max_steps": 4, "max_train_samples": 1, "disable_tqdm": True}
    texts = [row["text"] for row in request_rows(1100, seed=3)]
    symneural.train(rows, unlabelled_data=[*texts, *[rows[0]["text"]] * 500], **flags)
    assert len(read) > 30 and read <= set(texts) - {rows[0]["text"]}
    assert "keeps its answers on the texts of unlabelled_data" in capsys.readouterr().err

    read.clear()
    symneural.train(rows, unlabelled_data=texts[:3], **flags)
    assert len(read - set(texts)) > 30  # made-up ones fill the rest


def test_texts_that_nothing_would_read_are_refused(trained, tiny_flags, requests_file, cli_error, tmp_path):
    data = ["--train_file", requests_file, "--unlabelled_file", requests_file, "--output_dir", tmp_path]
    assert "Without a --teacher, --unlabelled_file needs a classifier" in cli_error("train", *tiny_flags, *data)
    assert "nothing would read" in cli_error("train", "--model_name_or_path", trained, *data, "--rehearse", "false")
    scoring = ["--model_name_or_path", trained, "--validation_file", requests_file, "--do_eval", *data[2:]]
    assert "only scores" in cli_error("train", *scoring)


def test_made_up_texts_are_new_and_keep_their_special_tokens(tokenizer):
    texts = tokenizer(["play some jazz now", "book a table", "x", ""])["input_ids"]
    made = [text.tolist() for text in made_up_texts(classifier(tokenizer), texts, 100, seed=0)]
    special = set(tokenizer.all_special_ids) - {tokenizer.unk_token_id}
    assert all([token for token in text if token in special] == [text[0], text[-1]] == texts[-1] for text in made)
    assert sum(text not in texts for text in made) > 50
    assert len({token for text in made for token in text}) > 2 * len({token for text in texts for token in text})


def test_a_new_model_has_nothing_to_rehearse(tiny_flags, requests_file, cli_error, tmp_path):
    data = ["--train_file", requests_file, "--output_dir", tmp_path]
    assert "--rehearse needs a classifier of ours" in cli_error("train", *tiny_flags, *data, "--rehearse")


@pytest.mark.parametrize(
    ("leaves", "settings"),
    [("bert", {}), ("bert", {"objective": "conditional", "multi_label": False}), ("vectors", {"top_down_layers": 1})],
)
def test_drift_pulls_only_a_model_that_has_changed(tokenizer, leaves, settings):
    inputs, before = tokenizer(TEXTS, padding=True, return_tensors="pt"), classifier(tokenizer, leaves, **settings)

    def pull(seed):
        model = classifier(tokenizer, leaves, seed=seed, **settings)
        drift(model, before, inputs["input_ids"], inputs["attention_mask"]).backward()
        return float(model.head.output.weight.grad.abs().max())

    assert pull(0) < 1e-4 < 0.01 < pull(1)


def test_an_additive_model_is_corrected(tokenizer, tmp_path):
    classifier(tokenizer, multi_label=False, objective="conditional", word_bonus=0.5).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    rows = [{"text": "please play jazz now", "spans": [[7, 16, "music"]]}]
    flags = {"max_steps": 30, "learning_rate": 3e-2, "disable_tqdm": True}
    explain = symneural.train(rows, model_name_or_path=tmp_path, train_on_spans=True, **flags)
    assert [(span["text"], span["label"]) for span in explain(rows[0]["text"])["spans"]] == [("play jazz", "music")]
    assert explain.model.config.word_bonus == 0.5
