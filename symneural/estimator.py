"""A scikit-learn estimator on `symneural.train`."""

import random
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.utils import Tags, check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets, is_multilabel
from sklearn.utils.validation import check_is_fitted

from .api import train
from .data import Corpus, Example
from .data.weights import WeightedExample

# The parameters that are flags of the same name. `None` leaves a flag at its default.
_FLAGS = (
    "model_name_or_path", "num_train_epochs", "learning_rate", "per_device_train_batch_size", "head", "length_prior",
    "word_prior",
)  # fmt: skip
# Training seeds and draws from the generators of the whole process, so the fits of several threads take turns.
_fitting = threading.Lock()


@contextmanager
def _keeping_generators() -> Iterator[None]:
    """Put back the global generators of Python, NumPy and torch, which `Trainer` seeds."""
    import torch

    python, numpy = random.getstate(), np.random.get_state()
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    devices = range(torch.accelerator.device_count() if accelerator else 0)
    try:
        with torch.random.fork_rng(devices, device_type=accelerator.type if accelerator else "cuda"):
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)


def _texts(X: Any) -> list[str]:
    values = np.asarray(X, dtype=object)
    if values.ndim != 1 and values.shape[1:] != (1,):
        raise ValueError(f"X must be a list or one column of texts, not a {type(X).__name__} of shape {values.shape}.")
    texts = values.ravel().tolist()
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            raise ValueError(f"X must hold texts, but row {row} is {text!r:.40}.")
    return texts


def _weights(sample_weight: Any, rows: int) -> np.ndarray:
    """[rows]. Those above 0 have a mean of 1, so that only their ratios matter."""
    weights = check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight")
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight must have a number for each of the {rows} texts, not shape {weights.shape}.")
    if weights.min() < 0 or not weights.any():
        raise ValueError("sample_weight must have no number below 0, and at least one above.")
    return weights / weights[weights > 0].mean()


def _rows(y: Any) -> Any:
    """A polars Series as a list: its cells that are lists would come as further Series."""
    return y.to_list() if hasattr(y, "to_list") and not hasattr(y, "tolist") else y


def _holds_label_sets(y: Any) -> bool:
    """Whether each row is a list of labels. Rows of 0 and 1 that have one length are an indicator matrix."""
    if issparse(y) or getattr(y, "ndim", 1) != 1:
        return False
    rows = list(y)
    if not all(isinstance(row, list | tuple | set | frozenset | np.ndarray) for row in rows):
        return False
    lengths = set(map(len, rows))
    ordered = not any(isinstance(row, set | frozenset) for row in rows)
    return not (ordered and len(lengths) == 1 and min(lengths) > 1 and all(x in (0, 1) for row in rows for x in row))


def _as_array(y: Any) -> np.ndarray:
    return y.toarray() if issparse(y) else np.asarray(y.tolist() if hasattr(y, "tolist") else y)


class SymNeuralClassifier(ClassifierMixin, BaseEstimator):
    """A text classifier that explains itself, for single-label and multi-label data.

    `X` is texts. `y` is a class for each text, an indicator matrix, or a list of labels for each text, and `predict`
    answers in the same form. Scikit-learn's splitters and scorers take only the first two.

    Args:
        model_name_or_path, num_train_epochs, learning_rate, per_device_train_batch_size, head, length_prior,
            word_prior: As the flags of `symneural train`, whose defaults `None` stands for.
        threshold: For multi-label data: the probability above which a label is given, or a dict of them by class.
            It applies in prediction, so a change needs no new fit.
        train_options: Any other keywords of `symneural.train`.
        random_state: Seeds the training. The global generators are left as they were.
        verbose: Show the progress bar and the summary of each fit.

    Attributes:
        classes_: The classes, in the order of `predict_proba`'s columns. An indicator matrix's are its column numbers.
        label_names_: Each class's name in the model and its explanations. An indicator DataFrame gives its columns'.
        pipeline_: The trained pipeline, which `save_pretrained` saves.
    """

    pipeline_: Any

    def __init__(
        self,
        model_name_or_path: str = "default",
        *,
        num_train_epochs: float | None = None,
        learning_rate: float | None = None,
        per_device_train_batch_size: int | None = None,
        head: str | None = None,
        length_prior: float | None = None,
        word_prior: float | None = None,
        threshold: float | dict[Any, float] | None = None,
        train_options: dict[str, Any] | None = None,
        random_state: int | np.integer | np.random.RandomState | None = 42,
        verbose: bool = False,
    ) -> None:
        self.model_name_or_path = model_name_or_path
        self.num_train_epochs = num_train_epochs
        self.learning_rate = learning_rate
        self.per_device_train_batch_size = per_device_train_batch_size
        self.head = head
        self.length_prior = length_prior
        self.word_prior = word_prior
        self.threshold = threshold
        self.train_options = train_options
        self.random_state = random_state
        self.verbose = verbose

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.classifier_tags.multi_label = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "pipeline_")

    def _learn_classes(self, y: Any) -> np.ndarray:
        """Note the classes and the form of `y`. Returns [rows, classes], true where a row has the class."""
        names = None
        if _holds_label_sets(y):
            binarizer = MultiLabelBinarizer().fit(y)
            self._form, self.classes_, gold = "sets", binarizer.classes_, binarizer.transform(y)
        elif is_multilabel(gold := _as_array(y)):
            if not np.isin(gold, (0, 1)).all():
                raise ValueError("An indicator matrix must hold only 0 and 1.")
            self._form, self.classes_, names = "matrix", np.arange(gold.shape[1]), getattr(y, "columns", None)
        else:
            y = column_or_1d(y, warn=True)
            check_classification_targets(y)
            self._form, self.classes_ = "classes", np.unique(y)
            gold = y[:, None] == self.classes_
        self.label_names_ = [str(name) for name in (self.classes_ if names is None else names)]
        if len(set(self.label_names_)) < len(self.label_names_):
            raise ValueError(f"Two classes have the same name, among: {', '.join(self.label_names_)}.")
        return gold.astype(bool)

    def _flags(self) -> dict[str, Any]:
        flags = {name: getattr(self, name) for name in _FLAGS if getattr(self, name) is not None}
        flags["verbose"] = self.verbose
        seed = self.random_state
        flags["seed"] = int(seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31 - 1))
        if "nothing_label" in (self.train_options or {}):
            raise ValueError("The estimator takes no nothing_label. Give those rows no label in a multi-label y.")
        # The classes are those of `y`, also where training starts from another classifier.
        kind = "single" if self._form == "classes" else "multi"
        return (
            flags | (self.train_options or {}) | {"problem_type": f"{kind}_label_classification", "keep_labels": False}
        )

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """`sample_weight` multiplies each row's loss. A row of weight 0 is left out."""
        if self.__sklearn_is_fitted__():
            del self.pipeline_  # a fit that fails must not leave the old model under the new classes
        texts, y = _texts(X), _rows(y)
        check_consistent_length(texts, y)
        gold = self._learn_classes(y)
        names = np.array(self.label_names_, dtype=object)
        examples = [Example(text, tuple(names[row])) for text, row in zip(texts, gold, strict=True)]
        if sample_weight is not None:
            weighted = zip(examples, _weights(sample_weight, len(texts)).tolist(), strict=True)
            examples = [WeightedExample(row.text, row.labels, weight=weight) for row, weight in weighted if weight]
        corpus = Corpus("data", examples, ["X"], ["y"], label_order=list(self.label_names_))
        with _fitting:
            flags = self._flags()  # without a `random_state` the seed is drawn from NumPy's generator, which moves on
            with _keeping_generators():
                self.pipeline_ = train(corpus, **flags)
        return self

    def thresholds_by_name(self) -> float | dict[str, float] | None:
        """`threshold` as the pipeline takes it, with the names of the labels in place of the classes."""
        check_is_fitted(self)
        if not isinstance(self.threshold, dict):
            return self.threshold
        names = dict(zip(self.classes_.tolist(), self.label_names_, strict=True))
        return {names.get(key, str(key)): value for key, value in self.threshold.items()}

    def explain(self, X: Any, **options: Any) -> list[dict[str, Any]]:
        """The pipeline's result for each text. `options`, such as `top_k`, are the pipeline's."""
        options.setdefault("threshold", self.thresholds_by_name())
        return self.pipeline_(_texts(X), **options)

    def predict_proba(self, X: Any) -> np.ndarray:
        """[texts, classes]. For multi-label data each is the probability of that label, so a row need not sum to 1."""
        check_is_fitted(self)
        rows = self.pipeline_.probabilities(_texts(X))
        return np.array([[row[name] for name in self.label_names_] for row in rows]).reshape(-1, len(self.classes_))

    def predict(self, X: Any) -> np.ndarray | list[list[Any]]:
        """The labels of `explain`'s spans, in the form that `y` had."""
        found = [{label["label"] for label in result["labels"]} for result in self.explain(X)]
        matrix = np.array([[name in row for name in self.label_names_] for row in found], dtype=bool)
        matrix = matrix.reshape(-1, len(self.classes_))
        if self._form == "sets":
            return [self.classes_[row].tolist() for row in matrix]
        return matrix.astype(int) if self._form == "matrix" else self.classes_[matrix.argmax(1)]

    def score(self, X: Any, y: Any, sample_weight: Sequence[float] | None = None) -> float:
        """The share of texts whose whole label set is right."""
        found, y = self.predict(X), _rows(y)
        if self._form != "sets":
            return accuracy_score(_as_array(y), found, sample_weight=sample_weight)
        right = [set(gold) == set(labels) for gold, labels in zip(y, found, strict=True)]
        return float(np.average(right, weights=sample_weight))
