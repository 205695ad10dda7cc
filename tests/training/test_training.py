"""`symneural train` and `symneural pretrain`, in one process."""

import json
import shutil

import datasets
import pytest
import torch
from accelerate import Accelerator
from safetensors.torch import load_file
from tiny import TEXTS, assert_results_close, classifier, request_rows, write_jsonl, write_requests
from transformers import (
    AutoModel,
    AutoModelForSequenceClassification,
    DataCollatorWithPadding,
    Trainer,
    TrainingArguments,
    pipeline,
)

from modeling_symneural import FastR2D2ForPreTraining, SymNeuralForSequenceClassification
from symneural.training import SpanPriorCallback, build_classifier, load_preset, preset_names
from symneural.training.runs.scoring import collapse_warning

SIZES = "hidden_size=12,intermediate_size=9,parser_hidden_size=5,parser_embedding_size=4"
NO_NOISE = "merge_noise=0,leaf_dropout_prob=0"
SGD = ["--optim", "sgd", "--learning_rate", "0.1", "--parser_learning_rate", "0.1", "--warmup_steps", "0"]


def weights(folder):
    """Without the statistics for `novelty`, which magnify rounding errors."""
    tensors = load_file(folder / "model.safetensors")
    return {name: tensor for name, tensor in tensors.items() if not name.startswith("training_statistics")}


def results(folder):
    return json.loads((folder / "all_results.json").read_text())


@pytest.fixture
def train(cli, requests_file, tiny_flags, tmp_path):
    def run(name, *flags, file=requests_file):
        cli(
            "train",
            *(["--train_file", file] if file else []),
            "--output_dir",
            tmp_path / name,
            *tiny_flags,
            "--max_steps",
            2,
            *flags,
        )
        return tmp_path / name

    return run


@pytest.fixture
def text_file(tmp_path):
    (tmp_path / "text.txt").write_text("\n".join(row["text"] for row in request_rows(120)))
    return tmp_path / "text.txt"


@pytest.fixture
def pretrain(cli, tmp_path):
    def run(name, *flags):
        small = ["--config_overrides", SIZES, "--max_batch_tokens", 48, "--max_steps", 4, "--disable_tqdm", "true"]
        cli("pretrain", "--output_dir", tmp_path / name, *small, *flags)
        return tmp_path / name

    return run


def test_it_learns_labels_and_finds_their_words(trained, cli, tmp_path):
    scores = json.loads(
        cli("evaluate", trained, "--data", write_requests(tmp_path / "new.jsonl", 60, seed=1), "--json")
    )
    # A model that has learned nothing scores 0. Whole texts as spans have a precision of 0.35.
    assert scores["micro_f1"] > 0.85 and scores["span_precision"] > 0.6 and scores["span_recall"] > 0.35
    card = (trained / "README.md").read_text()
    assert "requests.jsonl (160 rows)" in card and f"{results(trained)['eval_span_f1']:.3f}" in card


def test_gold_spans_never_reach_training(train, tmp_path):
    bare = write_jsonl(tmp_path / "bare.jsonl", ({"text": r["text"], "labels": r["labels"]} for r in request_rows(160)))
    torch.testing.assert_close(weights(train("a")), weights(train("b", file=bare)), atol=0, rtol=0)


def test_it_says_what_it_understood(capsys, requests_file, tiny_flags, tmp_path):
    from symneural.cli import main

    held_out = write_jsonl(tmp_path / "dev.jsonl", [{"text": "play jazz", "labels": ["new\x1b[31m"]}])
    files = ["--train_file", str(requests_file), "--validation_file", str(held_out)]
    main(["train", *files, "--output_dir", str(tmp_path / "out"), *tiny_flags, "--max_steps", "1", "--recipe=values"])
    said = capsys.readouterr().err
    assert "160 rows; text: text; labels: labels" in said and "Multi-label, 3 labels" in said
    assert (
        "count as missed: new\\x1b[31m" in said and "Warning: the decoded labels fit the training rows poorly" in said
    )
    assert results(tmp_path / "out")["eval_micro_f1"] == 0


@pytest.mark.parametrize(("multi_label", "remedy"), [(True, "--length_prior"), (False, "--no_ramp_priors")])
def test_collapse_warnings(multi_label, remedy):
    assert collapse_warning({"micro_f1": 0.9, "word_coverage": 0.5}, multi_label) is None
    warning = collapse_warning({"micro_f1": 0.9, "word_coverage": 1.0}, multi_label)
    assert "every word" in warning and remedy in warning


def test_a_frozen_encoder_keeps_its_first_layers_weights(train, encoder_folder):
    source, name = weights(encoder_folder), "encoder.layer.1.output.dense.weight"
    frozen, tuned = (
        weights(train("a", "--freeze_leaf_encoder", "true", "--leaf_layers", 2)),
        weights(train("b", "--freeze_leaf_encoder", "false", "--leaf_layers", 3)),
    )
    assert torch.equal(frozen[f"symneural.backbone.leaves.encoder.{name}"], source[name])
    assert not torch.equal(tuned[f"symneural.backbone.leaves.encoder.{name}"], source[name])
    assert not any("layer.2" in key for key in frozen) and any("layer.2" in key for key in tuned)


def test_a_data_set_by_name_with_predictions_in_order(train, tmp_path):
    (tmp_path / "set").mkdir()
    for split in ("train", "validation", "test"):
        rows = [{"sentence": row["text"], "label": len(row["labels"])} for row in request_rows(40, len(split))]
        datasets.Dataset.from_list(rows).to_parquet(tmp_path / "set" / f"{split}.parquet")
    flags = ["--dataset_name", tmp_path / "set", "--do_predict", "--train_sampling_strategy", "group_by_length"]
    best = [
        "--metric_name",
        "macro_f1",
        "--eval_strategy",
        "steps",
        "--eval_steps",
        1,
        "--save_steps",
        1,
        "--load_best_model_at_end",
    ]
    folder = train("out", *flags, *best, file=None)
    predictions = [json.loads(line) for line in (folder / "predictions.jsonl").read_text().splitlines()]
    explained = pipeline("span-explanation", model=str(folder))([row["sentence"] for row in rows])
    assert [row["index"] for row in predictions] == list(range(40))
    assert_results_close([row["labels"] for row in predictions], [row["labels"] for row in explained])
    assert all(len(row["labels"]) == 1 for row in predictions)
    assert json.loads((folder / "trainer_state.json").read_text())["best_metric"] == results(folder)["eval_macro_f1"]


def test_all_rows_decide_the_task_even_if_few_are_trained_on(train):
    config = AutoModelForSequenceClassification.from_pretrained(train("out", "--max_train_samples", 1)).config
    assert config.multi_label and len(config.label_names) == 3 and config.training_record["rows"] == 1


def test_evaluating_without_training(trained, cli, requests_file, tmp_path):
    cli(
        "train",
        "--model_name_or_path",
        trained,
        "--validation_file",
        requests_file,
        "--do_eval",
        "--output_dir",
        tmp_path,
    )
    assert results(tmp_path)["eval_span_f1"] == results(trained)["eval_span_f1"]
    assert not (tmp_path / "model.safetensors").exists()


def test_training_and_predicting_on_given_trees(train, cli, cli_error, tmp_path):
    def left_branching(words):
        return "(" * (len(words) - 1) + words[0] + "".join(f" {word})" for word in words[1:])

    file = write_jsonl(
        tmp_path / "t.jsonl", (r | {"parse": left_branching(r["text"].split())} for r in request_rows(20))
    )
    folder = train("out", "--tree_column_name", "parse", "--validation_file", file, file=file)
    lines = cli("explain", folder, "--input", file, "--tree_column_name", "parse", "--tree", "--format", "jsonl")
    for result in map(json.loads, lines.splitlines()):
        assert all(result["tree"][node["parent"]]["start"] == 0 for node in result["tree"][1:])
    assert "trained on given trees" in cli_error("explain", folder, "play jazz")


def test_accumulation_equals_the_larger_batch(train, pretrain, text_file, encoder_folder):
    """With every loss term: chart, tree, and both self-supervised ones."""
    backbone = pretrain("backbone", "--train_file", text_file, "--embeddings_from", encoder_folder)
    flags = ["--model_name_or_path", backbone, "--config_overrides", NO_NOISE, "--top_down_layers", 1, *SGD]
    flags += ["--self_supervised_weight", 1, "--max_steps", 3]
    whole = train("a", *flags, "--per_device_train_batch_size", 8)
    halves = train("b", *flags, "--per_device_train_batch_size", 4, "--gradient_accumulation_steps", 2)
    torch.testing.assert_close(weights(whole), weights(halves), atol=1e-5, rtol=1e-4)
    name = "composer.score.weight"
    assert not torch.equal(weights(whole)[f"symneural.backbone.{name}"], weights(backbone)[f"fast_r2d2.{name}"])


def interrupt(folder, copy):
    """What a run leaves when it is killed while it writes its second checkpoint."""
    first, second = sorted(folder.glob("checkpoint-*"), key=lambda path: int(path.name.split("-")[1]))[:2]
    for checkpoint in (first, second):
        shutil.copytree(checkpoint, copy / checkpoint.name)
    (copy / second.name / "trainer_state.json").write_text('{"global')
    (copy / second.name / "optimizer.pt").write_bytes(b"PK")


def test_a_killed_run_resumes_to_the_same_weights(train, tmp_path):
    flags = ["--max_steps", 12, "--save_steps", 3, "--save_total_limit", 9]
    whole = train("a", *flags)
    interrupt(whole, tmp_path / "b")
    torch.testing.assert_close(
        weights(train("b", *flags, "--resume_from_checkpoint", "last")), weights(whole), atol=1e-5, rtol=1e-4
    )


@pytest.mark.parametrize("streaming", [[], ["--streaming"]])
def test_killed_pretraining_resumes_to_the_same_weights(pretrain, text_file, tmp_path, streaming):
    flags = [
        "--train_file",
        text_file,
        "--vocab_size",
        280,
        "--max_steps",
        6,
        "--save_steps",
        2,
        "--save_total_limit",
        9,
        *streaming,
    ]
    whole = pretrain("a", *flags)
    interrupt(whole, tmp_path / "b")
    torch.testing.assert_close(weights(pretrain("b", *flags, "--resume_from_checkpoint", "last")), weights(whole))


def test_a_model_is_never_overwritten_unasked(train, cli_error, requests_file):
    folder = train("out", "--max_steps", 3)
    before = (folder / "model.safetensors").read_bytes()
    assert "--overwrite_output_dir" in cli_error("train", "--train_file", requests_file, "--output_dir", folder)
    assert (folder / "model.safetensors").read_bytes() == before
    train("out", "--overwrite_output_dir")
    assert [path.name for path in folder.glob("checkpoint-*")] == ["checkpoint-2"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--train_file", "missing.csv"], "missing.csv: no such file"),
        (["--bogus"], "unknown arguments: --bogus"),
        (["--max_steps", "many"], "invalid int value"),
        (["--config_overrides", "colour=red"], "no setting 'colour'"),
        (["--config_overrides", "hidden_size=13", "--recipe", "values"], "multiple of num_attention_heads"),
        (["--self_supervised_weight", "1", "--recipe", "values"], "leak the token"),
        (["--leaf_layers", "9"], "between 0 and 3"),
        (["--model_name_or_path", "no/such-model"], "cannot load it"),
        (["--problem_type", "single_label_classification"], "--problem_type says one"),
        (["--resume_from_checkpoint", "last"], "no whole checkpoint"),
        (["--do_eval"], "--validation_file"),
        (["--max_train_samples", "0"], "at least 1"),
    ],
)
def test_mistakes_get_one_plain_message(cli_error, requests_file, tiny_flags, tmp_path, flags, message):
    assert message in cli_error("train", "--train_file", requests_file, "--output_dir", tmp_path, *tiny_flags, *flags)


def test_a_single_class(train, cli_error, tmp_path):
    rows = [{"text": "play jazz", "label": "music"}] * 3
    file = write_jsonl(tmp_path / "one.jsonl", rows)
    assert "nothing to tell apart" in cli_error("train", "--train_file", file, "--output_dir", tmp_path / "a")
    folder = train("b", file=write_jsonl(file, [*rows, {"text": "thanks", "label": None}]))
    assert AutoModelForSequenceClassification.from_pretrained(folder).config.label_names == ["music"]


def test_fine_tuning_onto_other_labels_keeps_what_still_applies(trained):
    old = AutoModelForSequenceClassification.from_pretrained(trained)
    new, _ = build_classifier(str(trained), ["rain", "snow"], multi_label=False)
    assert torch.equal(new.head.output.weight[0], old.head.output.weight[2])
    assert torch.equal(new.head.centre, old.head.centre)
    torch.testing.assert_close(new.symneural.backbone.state_dict(), old.symneural.backbone.state_dict())
    stock = AutoModelForSequenceClassification.from_pretrained(trained, num_labels=7, ignore_mismatched_sizes=True)
    assert len(stock.head.output.bias) == 7 and torch.equal(stock.head.centre, old.head.centre)
    assert not any(weight.requires_grad for weight in stock.symneural.backbone.leaves.encoder.parameters())


@pytest.mark.parametrize("callbacks", [[], [SpanPriorCallback()]])
def test_the_stock_trainer_with_a_users_own_metrics(tokenizer, tmp_path, callbacks):
    data = datasets.Dataset.from_dict({"text": TEXTS, "label": [0, 1, 2, 0, 1, 2, 0]}).map(
        lambda row: tokenizer(row["text"])
    )
    trainer = Trainer(
        classifier(tokenizer, multi_label=False),
        TrainingArguments(
            tmp_path, max_steps=12, learning_rate=1e-2, per_device_eval_batch_size=3, dataloader_pin_memory=False
        ),
        DataCollatorWithPadding(tokenizer),
        data,
        data,
        compute_metrics=lambda p: {"accuracy": (p.predictions.argmax(-1) == p.label_ids).mean()},
        callbacks=callbacks,
    )
    before = trainer.evaluate()
    trainer.train()
    assert trainer.evaluate()["eval_loss"] < before["eval_loss"] and "eval_accuracy" in before
    assert trainer.predict(data).predictions.shape == (7, 3) and (trainer.model.word_costs is not None) == bool(
        callbacks
    )


def test_a_plain_accelerate_loop(tokenizer):
    model, accelerator = classifier(tokenizer).train(), Accelerator(cpu=True)
    model, optimizer = accelerator.prepare(model, torch.optim.Adam(model.parameters(), 1e-2))
    inputs, losses = tokenizer(TEXTS, padding=True, return_tensors="pt"), []
    for _ in range(15):
        loss = model(**inputs, labels=torch.eye(7)[:, :3]).loss
        accelerator.backward(loss)
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
    assert losses[-1] < losses[0] / 2


def test_pretraining_learns_logs_each_term_and_parses(pretrain, text_file, cli):
    flags = ["--train_file", text_file, "--validation_file", text_file, "--vocab_size", 330]
    folder = pretrain("out", *flags, "--max_steps", 60, "--learning_rate", 2e-2)
    assert results(folder)["eval_bilm_loss"] < results(folder)["eval_unigram_entropy"] - 0.3
    log = json.loads((folder / "trainer_state.json").read_text())["log_history"][0]
    assert log["loss"] == pytest.approx(log["bilm_loss"] + log["parser_loss"], rel=1e-4)
    for source in ("parser", "chart"):
        lines = cli("parse", folder, "play (some) jazz", "", "now", "--trees_from", source).splitlines()
        assert lines[0] in ("( play ( -LRB-some-RRB- jazz ) )", "( ( play -LRB-some-RRB- ) jazz )")
        assert lines[1:] == ["( )", "( now )"]


def test_pretraining_streams_a_data_set_and_starts_from_an_encoders_embeddings(pretrain, encoder_folder, tmp_path):
    (tmp_path / "set").mkdir()
    write_requests(tmp_path / "set" / "train.jsonl", 50)
    flags = ["--dataset_name", tmp_path / "set", "--streaming", "--embeddings_from", encoder_folder]
    wide = ["--config_overrides", "hidden_size=24", "--learning_rate", 0]
    ours = AutoModel.from_pretrained(pretrain("out", *flags, *wide)).get_input_embeddings().weight
    theirs = AutoModel.from_pretrained(encoder_folder).get_input_embeddings().weight
    assert torch.cosine_similarity(ours, theirs - theirs.mean(0)).mean() > 0.9


@pytest.mark.parametrize("name", preset_names())
def test_presets_build_and_leave_the_tables_of_tokens_to_the_tokenizer(name):
    config = load_preset(name)
    with torch.device("meta"):
        model = SymNeuralForSequenceClassification(config)
    rows = 30527 if name == "large" else 30522
    assert model.get_input_embeddings().num_embeddings == config.backbone_config.vocab_size == rows
    assert config.backbone_config.token_kinds is None and config.backbone_config.source_model


def test_the_paper_preset_has_62_million_parameters():
    with torch.device("meta"):
        assert round(FastR2D2ForPreTraining(load_preset("paper").backbone_config).num_parameters() / 1e6) == 62
