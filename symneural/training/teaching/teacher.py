"""`--teacher`: an existing text classifier, or a zero-shot NLI model, whose probabilities become the targets."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer, pipeline

from modeling_symneural.classifier.configuration_symneural import SymNeuralConfig
from modeling_symneural.pipeline.pipeline_span_explanation import SpanExplanationPipeline

from ...data import Example, InputError
from ...data.labels import label_name
from ...data.tables import name_key
from ..arguments import ClassificationDataArguments
from ..models.loading import load_config

Ask = Callable[[Sequence[Example]], list[list[float]]]  # from texts to the probability of each label

_MULTI_LABEL = "multi_label_classification"
_MODEL_FILES = ("*.safetensors", "*.bin", "config.json", "tokenizer*.json")
_POSITION_OFFSET = 2  # RoBERTa and its kin have this many more positions than they read tokens


@dataclass(frozen=True)
class Teacher:
    """A teacher whose weights are not loaded yet. With a `template` it is zero-shot, and is asked about `labels`."""

    name: str
    config: Any
    labels: list[str]
    multi_label: bool
    template: str | None = None

    @property
    def public_name(self) -> str:
        """For the model card, which must not give away a local path."""
        return Path(self.name).resolve().name if Path(self.name).is_dir() else self.name

    def fingerprint(self) -> str:
        """It changes with the model's files or its revision on the Hub, and with the question."""
        files = sorted(path for pattern in _MODEL_FILES for path in Path(self.name).glob(pattern))
        version = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
        revision = version or getattr(self.config, "_commit_hash", None)
        facts = (self.public_name, revision, self.labels, self.multi_label, self.template)
        return hashlib.sha256(ascii(facts).encode()).hexdigest()[:16]

    def _model_and_tokenizer(self) -> dict[str, Any]:
        try:
            model, found = AutoModelForSequenceClassification.from_pretrained(
                self.name, trust_remote_code=False, output_loading_info=True
            )
            tokenizer = AutoTokenizer.from_pretrained(self.name, trust_remote_code=False)
        except (OSError, ValueError) as error:
            raise InputError(f"--teacher {self.name}: cannot load it. {str(error).splitlines()[0]}") from error
        if missing := sorted(found["missing_keys"]):
            raise InputError(f"--teacher {self.name} is not a trained classifier: it lacks the weights {missing[0]}.")
        if len(tokenizer) <= len(tokenizer.all_special_ids):
            raise InputError(f"--teacher {self.name} has no tokenizer files. Save the tokenizer beside the model.")
        positions = getattr(self.config, "max_position_embeddings", None)
        if positions and 0 < positions < tokenizer.model_max_length:
            tokenizer.model_max_length = positions - _POSITION_OFFSET
        return {"model": model.eval(), "tokenizer": tokenizer}

    def load(self, device: torch.device, batch_size: int) -> Ask:
        """Load the weights. The teacher reads as much of each text as it can."""
        parts = self._model_and_tokenizer()
        ours = isinstance(self.config, SymNeuralConfig)
        pads = ours or None not in (parts["tokenizer"].pad_token, getattr(self.config, "pad_token_id", None))
        parts |= {"device": device, "batch_size": batch_size if pads else 1}
        if ours:
            explain = SpanExplanationPipeline(**parts)
            return lambda rows: [[*row.values()] for row in explain.probabilities([row.item._asdict() for row in rows])]
        return self._classify(parts) if self.template is None else self._entail(parts)

    def _classify(self, parts: dict[str, Any]) -> Ask:
        classify = pipeline("text-classification", top_k=None, truncation=True, **parts)
        names = [self.config.id2label[index] for index in range(len(self.labels))]

        def ask(rows: Sequence[Example]) -> list[list[float]]:
            inputs: list[Any] = [
                row.text if row.text_pair is None else {"text": row.text, "text_pair": row.text_pair} for row in rows
            ]
            scores = ({item["label"]: item["score"] for item in result} for result in classify(inputs))
            return [[row[name] for name in names] for row in scores]

        return ask

    def _entail(self, parts: dict[str, Any]) -> Ask:
        entail = pipeline("zero-shot-classification", **parts)
        question = {"hypothesis_template": self.template, "multi_label": self.multi_label}

        def ask(rows: Sequence[Example]) -> list[list[float]]:
            results = entail([row.text for row in rows], candidate_labels=self.labels, **question)
            return [[result["scores"][result["labels"].index(name)] for name in self.labels] for result in results]

        return ask

    def check_rows(self, rows: Sequence[Example]) -> None:
        """Refuse single texts where the teacher reads pairs, and pairs where it cannot."""
        pairs = any(row.text_pair is not None for row in rows)
        if self.template is not None and pairs:
            raise InputError("--labels asks about single texts, not pairs. To join them, pass --sentence_pairs false.")
        if self.template is None and _knows_entailment(self.config) and not pairs:
            raise InputError(f"--teacher {self.name} is an NLI model. Name the labels to ask it about with --labels.")


def _knows_entailment(config: Any) -> bool:
    return any(str(name).lower().startswith("entail") for name in config.id2label.values())


def _distinct(names: Sequence[Any], source: str) -> list[str]:
    labels = list(map(label_name, names))
    if not all(labels) or len(set(map(name_key, labels))) < len(labels):
        raise InputError(f"{source}: each label needs a name of its own, unlike in {labels}.")
    return labels


def _zero_shot(data: ClassificationDataArguments, config: Any, problem_type: str | None) -> Teacher:
    if not _knows_entailment(config) or isinstance(config, SymNeuralConfig):
        own = ", ".join(map(str, config.id2label.values()))
        raise InputError(f"--labels needs a zero-shot NLI model. {data.teacher} has labels of its own: {own}.")
    given = [data.labels] if isinstance(data.labels, str) else list(data.labels or ())
    labels = _distinct(str(given[0]).split(",") if len(given) == 1 else given, "--labels")
    template = data.hypothesis_template
    if template.count("{}") != 1 or {"{", "}"} & set(template.replace("{}", "")):
        raise InputError(f"--hypothesis_template needs one {{}} for the label and no other brace, not {template!r}.")
    return Teacher(str(data.teacher), config, labels, problem_type == _MULTI_LABEL or len(labels) == 1, template)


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
    if data.labels:
        return _zero_shot(data, config, problem_type)
    labels = _distinct([config.id2label[index] for index in range(config.num_labels)], f"--teacher {data.teacher}")
    return Teacher(data.teacher, config, labels, config.problem_type == _MULTI_LABEL or len(labels) == 1)
