"""`novelty` and `abstain`: their statistics, and their way through training, tuning and an export."""

import json

import numpy as np
import pytest
import torch
from tiny import new_requests, request_rows, write_jsonl

import symneural
from modeling_symneural.pipeline.familiarity import UNFAMILIAR_SHARE, unit_length, whitened
from symneural.evaluation.abstaining import fit_unsure_threshold
from symneural.exporting.writing import write_export
from symneural.training import build_classifier
from symneural.training.runs.novelty import fit_familiarity

ORDINARY, STRANGE = "please play jazz now", "zzqx vvkj qqq"
CENTRES = np.random.default_rng(0).normal(size=(5, 40))


def points(labels, seed):
    return CENTRES[labels] + np.random.default_rng(seed).normal(0, 0.4, (len(labels), 40))


@pytest.mark.parametrize("held_out", [True, False])
def test_novelty_is_uniform_on_ordinary_texts_and_high_on_a_new_class(held_out):
    labels = np.arange(400) % 4
    rows = (points(labels, 1), np.zeros(400)) if held_out else None
    familiarity = fit_familiarity(points(labels, 2), np.eye(4, dtype=bool)[labels], rows)
    novelty, unfamiliar = familiarity.judge(points(labels.repeat(5), 3), np.zeros(2000))
    assert np.quantile(novelty, [0.1, 0.5, 0.9]) == pytest.approx([0.1, 0.5, 0.9], abs=0.08)
    assert unfamiliar.mean() == pytest.approx(UNFAMILIAR_SHARE, abs=0.01)
    novelty, unfamiliar = familiarity.judge(np.vstack([points([4] * 50, 4), np.zeros(40)]), np.zeros(51))
    assert unfamiliar.all() and novelty.min() > 0.98


def test_the_only_row_of_a_label_is_not_kept():
    labels = np.array([0] * 30 + [1])
    vectors = points(labels, 0)
    kept = fit_familiarity(vectors, np.eye(2, dtype=bool)[labels], None)
    rows = whitened(unit_length(vectors) - kept.centre, kept.directions)
    assert len(kept.means) == 1 and np.linalg.norm(rows - kept.means, axis=1).min() > 0.05


def test_the_unsure_threshold_holds_on_other_rows_and_needs_enough_of_them():
    rng = np.random.default_rng(0)
    sure = rng.beta(4, 1, 22_000)
    right = rng.random(len(sure)) < sure
    threshold = fit_unsure_threshold(sure[:2000], right[:2000], 0.9)
    assert right[2000:][sure[2000:] > threshold].mean() == pytest.approx(0.9, abs=0.015)
    assert [fit_unsure_threshold(sure[:rows], np.ones(rows, bool), 0.95) for rows in (0, 10, 30)] == [1, 1, 0]
    assert fit_unsure_threshold(np.ones(100), np.arange(100) < 50, 0.9) == 1  # equal rows cannot be told apart


def test_a_trained_model_and_its_export_abstain_alike(trained, tmp_path):
    explain, texts = symneural.load(trained), [ORDINARY, "", "ภาษาไทย", STRANGE, f"{ORDINARY} bye"]
    explain.model.config.ignore = ["bye"]
    results = explain(texts)
    assert [result["abstain"] for result in results[:3]] == [None, "unfamiliar", "unreadable"]
    assert results[3]["novelty"] > 0.9 > results[0]["novelty"] == pytest.approx(results[4]["novelty"], abs=1e-3)
    write_export(explain.model, explain.tokenizer, tmp_path)
    for found, result in zip(symneural.load(tmp_path)(texts), results, strict=True):
        assert (found["abstain"], found["novelty"]) == (result["abstain"], pytest.approx(result["novelty"], abs=0.02))
    (tmp_path / "familiarity.npz").unlink()
    with pytest.raises(symneural.data.InputError, match="lacks familiarity"):
        symneural.load(tmp_path)


def test_statistics_do_not_outlast_the_weights_that_they_describe(trained, tmp_path):
    explain = symneural.load(trained)
    explain.model.train()(**explain.tokenizer([ORDINARY], return_tensors="pt"), labels=torch.ones(1, 3))
    explain.model.eval()
    explain.save_pretrained(tmp_path / "own loop")
    assert symneural.load(tmp_path / "own loop")(ORDINARY)["novelty"] is None
    assert build_classifier(str(trained), ["a", "b"], multi_label=True)[0].familiarity is None

    rows, flags = list(request_rows(60, seed=1)), {"model_name_or_path": trained, "max_steps": 1, "verbose": False}
    old, corrected = symneural.load(trained), symneural.train(rows[:30], rehearse=True, **flags)
    assert corrected(ORDINARY)["novelty"] == pytest.approx(old(ORDINARY)["novelty"], abs=0.05)
    assert corrected(STRANGE)["abstain"] == "unfamiliar"
    with pytest.warns(UserWarning) as caught:  # the old statistics would take the new class for unfamiliar
        assert symneural.train([{"text": "sleet", "label": "snow"}], **flags)(ORDINARY)["novelty"] is None
    assert any("no longer gives `novelty`" in str(warning.message) for warning in caught)
    further = symneural.train(rows[:10], unlabelled_data=[row["text"] for row in rows], **flags)
    assert further(ORDINARY)["novelty"] < further(STRANGE)["novelty"]


def test_a_run_that_only_scores_keeps_the_statistics(trained, requests_file, cli, tmp_path):
    cli(
        "train", "--model_name_or_path", trained, "--do_predict", "--test_file", requests_file, "--output_dir", tmp_path
    )
    first = json.loads((tmp_path / "predictions.jsonl").read_text().splitlines()[0])
    assert first["novelty"] == pytest.approx(
        symneural.load(trained)(next(request_rows(1))["text"])["novelty"], abs=0.02
    )


def test_tuning_reports_what_the_model_then_answers(trained, cli, cli_error, tmp_path):
    rows, explain = list(new_requests(120, seed=2)), symneural.load(trained)
    doubted = sorted(
        rows, key=lambda row: np.prod([max(p, 1 - p) for p in explain.probabilities(row["text"]).values()])
    )
    for row in doubted[:20]:
        row["labels"] = [] if row["labels"] else ["book"]
    data = write_jsonl(tmp_path / "dev.jsonl", [{"text": row["text"], "labels": row["labels"]} for row in rows])
    tune = ["tune", trained, "--data", data, "--output_dir", tmp_path / "tuned", "--json", "--target_precision"]
    assert "below 1" in cli_error(*tune, 95)
    report = json.loads(cli(*tune, 0.9))
    tuned = symneural.load(tmp_path / "tuned")
    results = tuned([row["text"] for row in rows])
    right = [
        {label["label"] for label in result["labels"]} == set(row["labels"])
        for row, result in zip(rows, results, strict=True)
        if result["abstain"] is None
    ]
    assert "unsure" in {result["abstain"] for result in results}
    assert (report["answered"], report["answered_precision"]) == pytest.approx((len(right) / 120, np.mean(right)))
    assert report["answered_precision"] >= 0.9
    assert tuned(ORDINARY)["novelty"] == pytest.approx(explain(ORDINARY)["novelty"], abs=1e-3)

    with pytest.warns(UserWarning, match="abstains on every text"):  # the target stays, and 8 rows cannot show it
        symneural.tune(tuned, rows[:8])
    assert "answered" not in symneural.tune(tuned, rows, target_precision=0) and tuned(ORDINARY)["abstain"] is None
