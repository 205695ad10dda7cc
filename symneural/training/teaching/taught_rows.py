"""Make training rows of unlabelled texts and a teacher's answers, alone or beside labelled rows."""

import random
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from ...data import Corpus, Example, InputError, read_corpus
from ..arguments import ClassificationDataArguments, TreeTrainingArguments
from ..rows.splits import Source
from .teacher import Teacher
from .teacher_answers import teacher_answers


def read_unlabelled(data: ClassificationDataArguments, source: Source | None, labelled: Corpus | None) -> Corpus:
    """The texts alone, without any gold that they have, and without those of the labelled rows."""
    options = replace(data, label_column_name=None, sentence_pairs=labelled.pairs if labelled else data.sentence_pairs)
    source = source or partial(read_corpus, str(data.unlabelled_file))
    found = source if isinstance(source, Corpus) else source(options, known_labels=(), need_labels=False)
    taken = labelled.examples if labelled else []
    known = {example.item for example in taken}
    texts = [Example(**row.item._asdict()) for row in found.examples if not row.blank and row.item not in known]
    if not texts:
        raise InputError(f"{found.name}: it has no text{' that the labelled rows lack' if labelled else ''}.")
    if data.shuffle_train_dataset:
        random.Random(data.shuffle_seed).shuffle(texts)
    room = None if data.max_train_samples is None else data.max_train_samples - len(taken)
    if room is not None and room < 1:
        raise InputError("--max_train_samples counts the labelled rows first, and leaves none for the teacher.")
    return replace(found, examples=texts[:room], notes=list(found.notes))


def _taught(example: Example, teacher: Teacher, probabilities: Sequence[float]) -> Example:
    """The labels are the teacher's decision, which the label trees must yield."""
    chosen = np.flatnonzero(np.greater(probabilities, 0.5)) if teacher.multi_label else [np.argmax(probabilities)]
    by_label = dict(zip(teacher.labels, probabilities, strict=True))
    return replace(example, labels=tuple(teacher.labels[label] for label in chosen), probabilities=by_label)


def with_taught_rows(
    labelled: Corpus | None,
    texts: Corpus,
    teacher: Teacher,
    data: ClassificationDataArguments,
    args: TreeTrainingArguments,
    hide_progress: bool,
) -> Corpus:
    """The labelled rows and then the teacher's, with all of the teacher's labels in its order."""
    teacher.check_rows(texts.examples)
    if labelled and (odd := [label for label in labelled.label_counts() if label not in teacher.labels]):
        raise InputError(
            f"{labelled.name} has the label {odd[0]!r}, which the teacher lacks. Its labels are: "
            f"{', '.join(teacher.labels)}."
        )
    folder = Path(data.teacher_cache or str(args.output_dir))
    answers = teacher_answers(teacher, texts.examples, folder, args, hide_progress)
    rows = [_taught(example, teacher, row) for example, row in zip(texts.examples, answers, strict=True)]
    notes = [*texts.notes, f"{len(rows)} row(s) of {texts.name} are model-labelled, by {teacher.name}."]
    if labelled is None:
        return Corpus(
            texts.name, rows, texts.text_columns, ["the teacher's"], notes, list(teacher.labels), texts.text_delimiter
        )
    return replace(
        labelled, examples=labelled.examples + rows, notes=labelled.notes + notes, label_order=list(teacher.labels)
    )
