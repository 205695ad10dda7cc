"""`--teacher`: an existing text classifier, or a zero-shot NLI model, whose probabilities become the targets."""

import hashlib
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from transformers import PreTrainedConfig

from modeling_symneural.classifier.configuration_symneural import SymNeuralConfig

from ...data import Example, InputError
from ...data.labelling.labels import label_name
from ...data.tables import name_key
from ...loading import load_config
from ...messages import ModelWarning
from ...model_version import file_stamps, hub_commit
from ..arguments import ClassificationDataArguments

_MULTI_LABEL = "multi_label_classification"
_WAY_OF_ASKING = 2  # raise it with any change to the answers that a teacher gives, so that stored ones are not used


@dataclass(frozen=True)
class Teacher:
    """A teacher whose weights are not loaded yet. With a `template` it is zero-shot, and is asked about `labels`."""

    name: str
    config: Any
    labels: list[str]
    multi_label: bool
    template: str | None = None
    commit: str | None = None  # of a Hub model

    @property
    def public_name(self) -> str:
        """For the model card, which must not give away a local path."""
        return Path(self.name).resolve().name if Path(self.name).is_dir() else self.name

    def fingerprint(self) -> str:
        """It changes with the model's files or its commit on the Hub, and with the question."""
        version = self.commit or file_stamps(self.name)
        facts = (_WAY_OF_ASKING, self.public_name, version, self.labels, self.multi_label, self.template)
        return hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]

    def output_named(self, prefix: str) -> int | None:
        """The first of the model's outputs whose name starts so."""
        names = sorted(self.config.id2label.items())
        return next((index for index, name in names if name_key(name).startswith(prefix)), None)

    def check_rows(self, rows: Sequence[Example]) -> None:
        """Refuse single texts where the teacher reads pairs, and pairs where it cannot."""
        pairs = any(row.text_pair is not None for row in rows)
        if self.template is not None and pairs:
            raise InputError("--labels asks about single texts, not pairs. To join them, pass --sentence_pairs false.")
        if self.template is None and self.output_named("entail") is not None and not pairs:
            raise InputError(f"--teacher {self.name} is an NLI model. Name the labels to ask it about with --labels.")


def _in_order(names: dict[Any, Any]) -> list[str]:
    """The names by their ids, or none unless those count from 0."""
    by_id = {str(index): str(name) for index, name in names.items()}
    ids = list(map(str, range(len(names))))
    return [by_id[index] for index in ids] if by_id.keys() == set(ids) else []


def _output_names(model: str, config: Any, source: str) -> list[str]:
    """Those of `id2label`, as Transformers shows them. Where that names nothing, those of `label2id`."""
    saved, _ = PreTrainedConfig.get_config_dict(model, local_files_only=True)  # loading drops a lone `label2id`
    id2label = {index: name for name, index in (saved.get("label2id") or {}).items()}
    given = [_in_order(config.id2label), _in_order(id2label)]
    named = [names for names in given if any(name != f"LABEL_{index}" for index, name in enumerate(names))]
    if len(named) == 2 and list(map(name_key, named[0])) != list(map(name_key, named[1])):
        message = f"{source}: its id2label and label2id disagree. The first is used: {named[0]}."
        warnings.warn(message, ModelWarning, stacklevel=2)
    if not named and not given[0]:
        raise InputError(f"{source}: the ids in its config.json's id2label must count from 0: {config.id2label}.")
    return (named or given)[0]


def _distinct(names: Sequence[Any], source: str) -> list[str]:
    labels = list(map(label_name, names))
    if not all(labels) or len(set(map(name_key, labels))) < len(labels):
        raise InputError(f"{source}: each label needs a name of its own, unlike in {labels}.")
    return labels


def _zero_shot(data: ClassificationDataArguments, model: Teacher, problem_type: str | None) -> Teacher:
    if model.output_named("entail") is None or isinstance(model.config, SymNeuralConfig):
        own = ", ".join(model.labels)
        raise InputError(f"--labels needs a zero-shot NLI model. {data.teacher} has labels of its own: {own}.")
    given = [data.labels] if isinstance(data.labels, str) else list(data.labels or ())
    labels = _distinct(str(given[0]).split(",") if len(given) == 1 else given, "--labels")
    template = data.hypothesis_template
    if template.count("{}") != 1 or {"{", "}"} & set(template.replace("{}", "")):
        raise InputError(f"--hypothesis_template needs one {{}} for the label and no other brace, not {template!r}.")
    return replace(
        model, labels=labels, multi_label=problem_type == _MULTI_LABEL or len(labels) == 1, template=template
    )


def find_teacher(data: ClassificationDataArguments, problem_type: str | None, texts_given: bool) -> Teacher | None:
    """The teacher that the flags name, if any. `texts_given`: whether its texts are already in memory."""
    has_texts = bool(data.unlabelled_file) or texts_given
    if data.teacher is None:
        if data.labels or data.teacher_cache:
            raise InputError("--labels and --teacher_cache need a --teacher.")
        return None
    if not has_texts:
        raise InputError("--teacher needs texts to label: pass --unlabelled_file.")
    config = load_config(data.teacher)
    kinds = config.architectures or ()
    if kinds and not any(kind.endswith("ForSequenceClassification") for kind in kinds):
        raise InputError(f"--teacher {data.teacher} is a {kinds[0]}, not a text classifier.")
    if config.problem_type == "regression":
        raise InputError(f"--teacher {data.teacher} predicts numbers, not labels.")
    source = f"--teacher {data.teacher}"
    names = _output_names(data.teacher, config, source)
    config.id2label, config.label2id = dict(enumerate(names)), {name: index for index, name in enumerate(names)}
    multi_label = config.problem_type == _MULTI_LABEL or len(names) == 1
    model = Teacher(data.teacher, config, _distinct(names, source), multi_label, commit=hub_commit(data.teacher))
    return _zero_shot(data, model, problem_type) if data.labels else model
