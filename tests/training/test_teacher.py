"""Learning from an existing classifier."""

import json
from copy import deepcopy

import pytest
import torch
from tiny import PHRASES, make_tokenizer, request_rows, write_jsonl
from tokenizers import processors
from transformers import (
    AutoConfig,
    BartConfig,
    BartForSequenceClassification,
    BertConfig,
    BertForSequenceClassification,
)

import symneural
from symneural.training import CLASSIFICATION_ARGUMENTS, parse_arguments
from symneural.training.rows.labelled_rows import LabelledRows
from symneural.training.runs.planning import resolve_run
from symneural.training.teaching import teacher_answers

TEXTS = ["play jazz", "will it rain now", "book a table for me", "thanks", "please " * 40]
NLI = ["contradiction", "neutral", "entailment"]


@pytest.fixture
def make_teacher(tokenizer, tmp_path):
    def make(labels=("POSITIVE", "NEGATIVE", "MIXED"), seed=0, **settings):
        torch.manual_seed(seed)
        sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 9}
        names = {"id2label": dict(enumerate(labels)), "label2id": {name: i for i, name in enumerate(labels)}}
        config = BertConfig(
            vocab_size=len(tokenizer), max_position_embeddings=34, initializer_range=0.5, **sizes, **names, **settings
        )
        model = BertForSequenceClassification(config).eval()
        model.save_pretrained(tmp_path / "teacher")
        tokenizer.save_pretrained(tmp_path / "teacher")
        return lambda *texts: model(**tokenizer(*texts, truncation=True, max_length=32, return_tensors="pt")).logits[0]

    return make


@pytest.fixture
def flags(tiny_flags, tmp_path):
    (tmp_path / "texts.txt").write_text("\n".join(TEXTS))
    files = {"teacher": "teacher", "unlabelled_file": "texts.txt", "output_dir": "out"}
    return [*tiny_flags, *(f"--{flag}={tmp_path / name}" for flag, name in files.items())]


def resolved(*flags):
    return resolve_run(*parse_arguments(CLASSIFICATION_ARGUMENTS, list(map(str, flags))))


def targets(run, tokenizer):
    label2id = {label: index for index, label in enumerate(run.task.labels)}
    rows = LabelledRows(run.corpora["train"].examples, tokenizer, label2id, 64)
    return torch.stack([rows[row]["target_probabilities"] for row in range(len(rows))])


@pytest.mark.parametrize("problem_type", [None, "multi_label_classification"])
def test_the_teachers_labels_and_probabilities_carry_over(make_teacher, flags, tokenizer, problem_type):
    logits = torch.stack(list(map(make_teacher(problem_type=problem_type), TEXTS)))
    run = resolved(*flags)
    assert (run.task.labels, run.task.multi_label) == (["POSITIVE", "NEGATIVE", "MIXED"], bool(problem_type))
    torch.testing.assert_close(targets(run, tokenizer), logits.sigmoid() if problem_type else logits.softmax(1))
    chosen = logits > 0 if problem_type else logits == logits.amax(1, keepdim=True)
    assert [
        [name in row.labels for name in run.task.labels] for row in run.corpora["train"].examples
    ] == chosen.tolist()


@pytest.mark.parametrize("multi_label", [False, True])
def test_an_nli_model_is_asked_about_each_label(make_teacher, flags, tokenizer, multi_label):
    teacher, labels = make_teacher(NLI), ["some music", "rain"]
    logits = torch.stack([torch.stack([teacher(text, f"it {label}") for label in labels]) for text in TEXTS[:4]])
    more = ["--problem_type", "multi_label_classification", "--labels", *labels]
    more = more if multi_label else ["--labels", "some music, rain", "--per_device_eval_batch_size", 1]
    run = resolved(*flags, *more, "--hypothesis_template", "it {}")
    assert run.task.labels == labels
    expected = (logits[..., 2] - logits[..., 0]).sigmoid() if multi_label else logits[..., 2].softmax(1)
    torch.testing.assert_close(targets(run, tokenizer)[:4], expected)


def edit_config(folder, **values):
    path = folder / "teacher" / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | values))


@pytest.mark.parametrize("kind", ["byte_level", "sentencepiece"])
@pytest.mark.parametrize("zero_shot", [False, True])
def test_special_tokens_and_lone_surrogates_in_a_text_stay_text(flags, tmp_path, kind, zero_shot):
    tokenizer = deepcopy(make_tokenizer(kind))
    tokenizer.backend_tokenizer.post_processor = processors.RobertaProcessing(("</s>", 3), ("<s>", 2))
    ids = {f"{name}_token_id": getattr(tokenizer, f"{name}_token_id") for name in ("pad", "bos", "eos")}
    sizes = {f"{side}coder_{size}": 2 for side in ("en", "de") for size in ("layers", "attention_heads", "ffn_dim")}
    names = dict(enumerate(NLI if zero_shot else "abc"))
    torch.manual_seed(0)
    config = BartConfig(vocab_size=len(tokenizer), d_model=8, init_std=0.5, id2label=names, **sizes, **ids)
    BartForSequenceClassification(config).save_pretrained(tmp_path / "teacher")  # it counts each text's "</s>"
    tokenizer.save_pretrained(tmp_path / "teacher")
    texts = ["play </s> jazz <pad>", "play \ud800 jazz", "play \ufffd jazz", "will it rain"]
    file = write_jsonl(tmp_path / "odd.jsonl", [{"text": text} for text in texts])
    flags = [*flags, "--unlabelled_file", file, *["--labels", "music,rain"] * zero_shot]
    together = targets(resolved(*flags), tokenizer)
    alone = resolved(*flags, "--per_device_eval_batch_size", 1, "--teacher_cache", tmp_path / "alone")
    torch.testing.assert_close(together, targets(alone, tokenizer))
    torch.testing.assert_close(together[1], together[2])


@pytest.mark.parametrize(
    "values",
    [
        {"label2id": {"LABEL_0": 0, "LABEL_1": 1, "LABEL_2": 2}},
        {"label2id": None},
        {"id2label": {"0": "LABEL_0", "1": "LABEL_1", "2": "LABEL_2"}},
        {"id2label": None},
        {"id2label": {"1": "entailment", "2": "contradiction", "3": "neutral"}},
    ],
)
def test_either_map_may_name_the_outputs(make_teacher, flags, tokenizer, tmp_path, values):
    teacher = make_teacher(["entailment", "contradiction", "neutral"])
    edit_config(tmp_path, **values)
    logits = torch.stack([teacher(text, "it rain") for text in TEXTS[:4]])
    found = targets(resolved(*flags, "--labels", "rain", "--hypothesis_template", "it {}"), tokenizer)
    torch.testing.assert_close(found[:4, 0], (logits[:, 0] - logits[:, 1]).sigmoid())


def test_where_the_maps_disagree_id2label_wins_with_a_warning(make_teacher, flags, tmp_path):
    make_teacher()
    edit_config(tmp_path, label2id={"NEGATIVE": 0, "POSITIVE": 1, "MIXED": 2})
    with pytest.warns(UserWarning, match="id2label and label2id disagree"):
        assert resolved(*flags).task.labels == ["POSITIVE", "NEGATIVE", "MIXED"]


@pytest.mark.parametrize(
    ("labels", "values", "message"),
    [
        ("ab", {"id2label": {"1": "a", "2": "b"}, "label2id": {"a": 1, "b": 2}}, "must count from 0"),
        ("a", {"id2label": None, "label2id": None}, "have the shape [1], and its config.json asks for [2]"),
    ],
)
def test_names_that_do_not_fit_the_outputs_are_refused(
    make_teacher, flags, cli_error, tmp_path, labels, values, message
):
    make_teacher(labels)
    edit_config(tmp_path, **values)
    assert message in cli_error("train", *flags)


@pytest.mark.parametrize("zero_shot", [False, True])
def test_a_head_with_one_output_gives_the_probability_of_its_label(make_teacher, flags, tokenizer, zero_shot):
    teacher = make_teacher(["entailment" if zero_shot else "rain"])
    run = resolved(*flags, *["--labels", "rain", "--hypothesis_template", "it {}"] * zero_shot)
    assert (run.task.labels, run.task.multi_label) == (["rain"], True)
    expected = torch.stack([teacher(text, *["it rain"] * zero_shot) for text in TEXTS[:4]]).sigmoid()
    torch.testing.assert_close(targets(run, tokenizer)[:4], expected)


def test_fp16_weights_run_in_fp32_on_a_cpu(make_teacher, flags, tokenizer, tmp_path):
    make_teacher()
    model = BertForSequenceClassification.from_pretrained(tmp_path / "teacher").half()
    model.bert.encoder.layer[0].intermediate.dense.weight.data *= 20_000  # its outputs overflow in 16 bits
    model.save_pretrained(tmp_path / "teacher")
    logits = model.float()(**tokenizer(TEXTS[:4], padding=True, return_tensors="pt")).logits
    torch.testing.assert_close(targets(resolved(*flags, "--use_cpu"), tokenizer)[:4], logits.softmax(1))


def test_scores_that_are_no_numbers_are_refused(make_teacher, flags, cli_error, tmp_path):
    make_teacher()
    model = BertForSequenceClassification.from_pretrained(tmp_path / "teacher")
    model.classifier.bias.data[0] = torch.nan
    model.save_pretrained(tmp_path / "teacher")
    assert "scores that are not numbers" in cli_error("train", *flags)


def test_labelled_rows_keep_their_labels_beside_the_teachers(make_teacher, flags, tokenizer, tmp_path):
    teacher = make_teacher()
    own = write_jsonl(tmp_path / "own.jsonl", [{"text": TEXTS[0], "label": "mixed"}])
    found = targets(resolved(*flags, "--train_file", own), tokenizer)
    expected = [torch.tensor([0.0, 0, 1]), *(teacher(text).softmax(0) for text in TEXTS[1:])]
    torch.testing.assert_close(found, torch.stack(expected))


def test_each_text_is_asked_once_whatever_interrupts(make_teacher, flags, tokenizer, tmp_path, monkeypatch):
    asked, load = [], teacher_answers.load_teacher

    def counting(*args):
        def ask(rows):
            asked.extend(row.text for row in rows)
            if len(asked) == 4:
                raise KeyboardInterrupt
            return load(*args)(rows)

        return ask

    monkeypatch.setattr(teacher_answers, "load_teacher", counting)
    teacher, flags = make_teacher(), [*flags, "--per_device_eval_batch_size", 2]
    with pytest.raises(KeyboardInterrupt):
        resolved(*flags)
    [answers] = (tmp_path / "out").iterdir()
    answers.write_bytes(answers.read_bytes()[:-5])  # the second answer is cut short
    for _ in range(2):
        torch.testing.assert_close(targets(resolved(*flags), tokenizer), torch.stack([*map(teacher, TEXTS)]).softmax(1))
        assert len(asked) == 8 and asked[0] not in asked[4:]
    other = make_teacher(seed=1)
    torch.testing.assert_close(targets(resolved(*flags), tokenizer), torch.stack([*map(other, TEXTS)]).softmax(1))


def test_the_card_names_the_teacher(make_teacher, flags, cli, tmp_path):
    make_teacher()
    cli("train", *flags, "--max_steps", 2)
    card = (tmp_path / "out" / "README.md").read_text(encoding="utf-8")
    assert "5 rows are model-labelled, by teacher:" in card
    assert str(tmp_path) not in card + json.dumps(AutoConfig.from_pretrained(tmp_path / "out").training_record)


def test_a_student_learns_from_python(trained, encoder_folder, capsys):
    student = symneural.train(
        teacher=trained,
        unlabelled_data=[row["text"] for row in request_rows(120, seed=1)],
        model_name_or_path=encoder_folder,
        config_overrides={"hidden_size": 32, "intermediate_size": 32, "parser_hidden_size": 8},
        max_steps=60,
        learning_rate=1e-2,
        per_device_train_batch_size=16,
    )
    assert "Asking the teacher" in capsys.readouterr().err
    assert student.model.config.label_names == list(PHRASES)
    assert symneural.evaluate(student, list(request_rows(40, seed=2)))["micro_f1"] > 0.9


@pytest.mark.parametrize(
    ("settings", "more", "message"),
    [
        ({"labels": NLI}, [], "is an NLI model"),
        ({}, ["--labels", "a", "b"], "has labels of its own"),
        ({"labels": NLI}, ["--labels", "a,A"], "a name of its own"),
        ({"labels": NLI}, ["--labels", "a,b", "--hypothesis_template", "It is {label}"], "needs one {}"),
        ({"labels": ["score"], "problem_type": "regression"}, [], "predicts numbers"),
        ({}, ["--teacher", "ENCODER"], "not a text classifier"),
        ({}, ["--train_file", "REQUESTS"], "which the teacher lacks"),
        ({}, ["--unlabelled_file", ""], "needs texts to label"),
    ],
)
def test_what_cannot_teach_is_refused(
    make_teacher, flags, cli_error, encoder_folder, requests_file, settings, more, message
):
    make_teacher(**settings)
    more = [{"ENCODER": encoder_folder, "REQUESTS": requests_file}.get(item, item) for item in more]
    assert message in cli_error("train", *flags, *more)


def test_texts_without_a_teacher_are_refused(flags, cli_error):
    assert "need a --teacher" in cli_error("train", *(flag for flag in flags if not flag.startswith("--teacher")))
