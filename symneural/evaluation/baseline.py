"""What a plain TF-IDF classifier scores, as a yardstick for a model's own scores."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_union
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC

from ..data import Example
from ..data.splitting import spread_groups
from .scores import label_scores

# The bounds on the time: counting n-grams takes time for each character, and fitting for each character and label.
_MOST_CHARACTERS = 2_000_000
_MOST_CHARACTERS_TIMES_LABELS = 50_000_000


def _sample(examples: Sequence[Example]) -> list[Example]:
    """All rows if they are within the bounds, and otherwise a share of each label's."""
    labels = {label for example in examples for label in example.labels or ()}
    room = min(_MOST_CHARACTERS, _MOST_CHARACTERS_TIMES_LABELS // max(len(labels), 1))
    sample = []
    for row in (row for rows in spread_groups(examples, seed=0) for row in rows):
        sample.append(examples[row])
        room -= len(examples[row].text)
        if room < 0:
            break
    return sample


def _predict(train: Sequence[Example], texts: Sequence[str], multi_label: bool) -> list[Sequence[str]]:
    words = TfidfVectorizer(token_pattern=r"\w+|\S", ngram_range=(1, 2), sublinear_tf=True)
    features = make_union(words, TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True))
    inputs, unseen = features.fit_transform([example.text for example in train]), features.transform(texts)
    labels = [example.labels or () for example in train]
    if not multi_label:
        return [[label] for label in LinearSVC(random_state=0).fit(inputs, [own for (own,) in labels]).predict(unseen)]
    coding = MultiLabelBinarizer()
    svm = OneVsRestClassifier(LinearSVC(class_weight="balanced", random_state=0))
    found = svm.fit(inputs, coding.fit_transform(labels)).predict(unseen)
    return coding.inverse_transform(found.reshape(len(texts), -1))  # a single label's column comes back flat


def tf_idf_baseline(
    train: Sequence[Example], held_out: Sequence[Example], nothing_label: str | None = None
) -> dict[str, float]:
    """The held-out scores of a linear SVM on n-grams of words and characters, and the `train_rows` that it read.

    Of large data it reads a sample. With `nothing_label`, no label counts as that class. The result is empty if there
    is nothing to learn or to score.
    """
    none = () if nothing_label is None else (nothing_label,)

    def labelled(examples: Sequence[Example]) -> list[Example]:
        rows = (row for row in examples if row.labels is not None)
        return [replace(row, text=f"{row.text} {row.text_pair or ''}", labels=row.labels or none) for row in rows]

    known, scored = labelled(train), labelled(held_out)
    sample = _sample(known)
    if not scored or len({row.labels for row in sample}) < 2 or all(row.blank for row in sample):
        return {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes|Label .* is present in all training examples")
        multi_label = any(len(row.labels or ()) != 1 for row in known)
        predicted = _predict(sample, [row.text for row in scored], multi_label)
    unknown = [row.unknown_labels for row in scored] if multi_label else None
    scores = label_scores(predicted, [row.labels or () for row in scored], unknown)
    return {name: scores[name] for name in ("accuracy", "micro_f1", "macro_f1")} | {"train_rows": len(sample)}
