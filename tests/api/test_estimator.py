"""`SymNeuralClassifier` in scikit-learn's tools."""

import logging
import pickle
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from scipy.sparse import csr_matrix
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from tiny import PHRASES, request_rows

import symneural
from symneural import SymNeuralClassifier
from symneural.data.weights import weight_of

pytestmark = pytest.mark.filterwarnings("ignore:the decoded labels fit", "ignore:nearly every word")

ROWS = list(request_rows(24))
TEXTS, SETS = [row["text"] for row in ROWS], [row["labels"] for row in ROWS]
MATRIX = np.array([[int(name in labels) for name in PHRASES] for labels in SETS])
CLASSES = np.where(MATRIX[:, 2], 10, 9)  # as strings they sort the other way


@pytest.fixture
def estimator(encoder_folder):
    def make(steps=2, **parameters):
        options = {"config_overrides": "hidden_size=32,intermediate_size=32,parser_hidden_size=8", "max_steps": steps}
        recipe = {"learning_rate": 1e-2, "per_device_train_batch_size": 16, "train_options": options}
        return SymNeuralClassifier(str(encoder_folder), **recipe | parameters)

    return make


def test_it_learns_classes_in_silence_and_survives_pickling(estimator, capfd):
    texts, classes = ["play jazz", "will it rain", "some music", "rain now"] * 4, [9, 10] * 8
    model = estimator(30).fit(pd.Series(texts), classes)
    assert capfd.readouterr() == ("", "")
    assert model.classes_.tolist() == [9, 10] and model.score(texts, classes) == 1
    probabilities = model.predict_proba(TEXTS)
    assert (model.classes_[probabilities.argmax(1)] == model.predict(TEXTS)).all()
    assert probabilities.sum(1) == pytest.approx(1, abs=1e-5)
    copy = pickle.loads(pickle.dumps(model))
    assert copy.predict_proba(np.array(TEXTS)[:, None]) == pytest.approx(probabilities, abs=1e-6)
    [result] = copy.explain(["play jazz"], top_k=1)
    assert (result["spans"][0]["label"], result["alternatives"][0]["label"]) == ("9", "10")
    assert clone(model).get_params() == model.get_params()
    with pytest.raises(NotFittedError):
        clone(model).predict(TEXTS)


def test_every_form_of_multi_label_data_gives_one_model_and_answers_in_kind(estimator):
    sets = estimator(threshold={"book": 1e-9, "music": 1 - 1e-9, "rain": 1e-9}).fit(TEXTS, SETS)
    assert sets.predict(["play jazz now"]) == [["book", "rain"]]
    assert sets.score(["play jazz now"] * 2, [{"rain", "book"}, {"rain"}]) == 0.5
    for y in (pd.DataFrame(MATRIX, columns=list(PHRASES)), csr_matrix(MATRIX), MATRIX.tolist()):
        model = estimator(threshold={0: 1e-9, 1: 1 - 1e-9, 2: 1e-9}).fit(TEXTS, y)
        assert model.predict(["play jazz now"]).tolist() == [[1, 0, 1]]
        assert model.predict_proba(TEXTS) == pytest.approx(sets.predict_proba(TEXTS), abs=1e-6)
        assert model.label_names_ == (list(PHRASES) if isinstance(y, pd.DataFrame) else ["0", "1", "2"])


def test_a_label_that_a_fold_lacks_keeps_its_column_and_a_poor_fit_warns(estimator):
    with pytest.warns(UserWarning, match="fit the training rows poorly"):
        model = estimator(train_options={"recipe": "values", "max_steps": 1}).fit(TEXTS, MATRIX * [1, 0, 1])
    assert model.predict_proba(TEXTS).shape == model.predict(TEXTS).shape == MATRIX.shape


def test_cross_validation_and_grid_search(estimator):
    scores = cross_val_score(estimator(), TEXTS, CLASSES, cv=2, scoring="roc_auc", error_score="raise")
    assert len(scores) == 2 and ((scores > 0) & (scores <= 1)).all()
    grid = {"threshold": [1 - 1e-9, 1e-9]}
    search = GridSearchCV(estimator(), grid, cv=2, scoring="recall_micro", error_score="raise").fit(TEXTS, MATRIX)
    assert search.best_params_ == {"threshold": 1e-9} and search.predict(["play jazz now"]).tolist() == [[1, 1, 1]]


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ("a text", [0], "list or one column"),
        (pd.DataFrame({"a": ["x", "y"], "b": ["x", "y"]}), [0, 1], "list or one column"),
        (["x", None], [0, 1], "row 1 is None"),
        (["x", "y"], [0], "inconsistent numbers"),
        (["x", "y"], [0.5, 0.25], "continuous"),
        (["x", "y"], np.array([[1, 2], [2, 1]]), "only 0 and 1"),
    ],
)
def test_wrong_data_is_refused(estimator, X, y, message):
    with pytest.raises(ValueError, match=message):
        estimator().fit(X, y)


def test_a_pickle_answers_in_another_process(estimator, tmp_path):
    model = estimator().fit(TEXTS, CLASSES)
    (tmp_path / "model.pickle").write_bytes(pickle.dumps(model))
    code = "import pickle, sys; print(pickle.load(open(sys.argv[1], 'rb')).predict_proba(['play jazz'])[0, 0])"
    answer = subprocess.check_output([sys.executable, "-c", code, tmp_path / "model.pickle"], text=True)
    assert float(answer) == pytest.approx(model.predict_proba(["play jazz"])[0, 0], abs=1e-5)


@pytest.fixture
def given(monkeypatch):
    """What the estimator hands to training, which is not run."""
    calls = []
    monkeypatch.setattr("symneural.estimator.train", lambda corpus, **flags: calls.append((corpus, flags)))
    return calls


def test_weights_reach_training_with_a_mean_of_one(given):
    SymNeuralClassifier().fit(["a", "b", "c"], [0, 1, 1], sample_weight=pd.Series([10, 0, 30], index=[2, 1, 0]))
    assert [(row.text, weight_of(row)) for row in given[0][0].examples] == [("a", 0.5), ("c", 1.5)]


@pytest.mark.parametrize(
    ("weights", "message"),
    [([1], "each of the 2 texts"), ([1, -1], "below 0"), ([0, 0], "at least one"), ([1, np.nan], "NaN")],
)
def test_wrong_weights_are_refused(weights, message):
    with pytest.raises(ValueError, match=message):
        SymNeuralClassifier().fit(["a", "b"], [0, 1], sample_weight=weights)


def test_a_numpy_integer_is_the_same_seed_and_none_is_a_new_one_each_time(given):
    for seed in (7, np.int64(7), None, None):
        SymNeuralClassifier(random_state=seed).fit(["a", "b"], [0, 1])
    plain, numpy, first, second = (flags["seed"] for _, flags in given)
    assert plain == numpy == 7 and first != second


@pytest.mark.parametrize(
    ("y", "in_polars"),
    [
        (CLASSES, pl.Series(CLASSES)),
        (CLASSES.astype(str), pl.Series(CLASSES.astype(str), dtype=pl.Categorical)),
        (SETS, pl.Series(SETS)),
        (pd.DataFrame(MATRIX, columns=list(PHRASES)), pl.DataFrame(MATRIX, schema=list(PHRASES))),
    ],
)
def test_polars_data_is_read_as_any_other(given, y, in_polars):
    for X, labels in [(TEXTS, y), (pl.Series(TEXTS), in_polars), (pl.DataFrame({"text": TEXTS}), in_polars)]:
        SymNeuralClassifier().fit(X, labels)
    assert given[0] == given[1] == given[2]


def test_fits_in_threads_give_the_same_models_and_leave_the_global_generators(estimator):
    def generators():
        return pickle.dumps([random.getstate(), np.random.get_state(), torch.get_rng_state().tolist()])

    def answers(seed):
        return estimator(random_state=seed, learning_rate=np.float32(0.01)).fit(TEXTS, CLASSES).predict_proba(TEXTS)

    before, alone = generators(), [answers(0), answers(1)]
    with ThreadPoolExecutor(3) as threads:
        together = list(threads.map(answers, [0, 1, 0]))
    assert np.array_equal(together, [*alone, alone[0]]) and not np.array_equal(*alone)
    assert generators() == before


def test_a_quiet_fit_logs_and_show_takes_the_estimator_with_its_threshold(estimator, caplog):
    model = estimator(threshold={0: 1e-9})
    with pytest.raises(NotFittedError):
        symneural.show(model, "play jazz")
    with caplog.at_level(logging.INFO, "symneural"):
        model.fit(TEXTS, MATRIX)
    assert "data: 24 rows" in caplog.text
    page = symneural.show(model, "now")
    assert page == symneural.show(model.pipeline_, "now", threshold={"0": 1e-9})
    assert page != symneural.show(model.pipeline_, "now")
