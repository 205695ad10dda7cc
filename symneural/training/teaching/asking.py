"""Load a teacher's weights, and get its probabilities for texts."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from safetensors import SafetensorError
from torch import Tensor
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from modeling_symneural.classifier.configuration_symneural import SymNeuralConfig
from modeling_symneural.pipeline.pipeline_span_explanation import SpanExplanationPipeline

from ...data import Example, InputError
from .teacher import Teacher

Ask = Callable[[Sequence[Example]], list[list[float]]]  # from texts to the probability of each label
Logits = Callable[[list[str], list[str]], Tensor]  # from texts, and their second texts if any, to [texts, outputs]

_POSITION_OFFSET = 2  # RoBERTa and its kin have this many more positions than they read tokens


def _model_and_tokenizer(teacher: Teacher, device: torch.device) -> tuple[Any, Any]:
    source: dict[str, Any] = {"revision": teacher.commit or "main", "trust_remote_code": False}
    try:
        model, found = AutoModelForSequenceClassification.from_pretrained(
            teacher.name,
            config=teacher.config,
            dtype=torch.float32 if device.type == "cpu" else "auto",  # on a CPU, 16 bits are slow, or lack kernels
            ignore_mismatched_sizes=True,  # to be named below
            output_loading_info=True,
            **source,
        )
        tokenizer = AutoTokenizer.from_pretrained(teacher.name, **source)
    except (OSError, ValueError, SafetensorError) as error:
        raise InputError(f"--teacher {teacher.name}: cannot load it. {str(error).splitlines()[0]}") from error
    if missing := sorted(found["missing_keys"]):
        raise InputError(f"--teacher {teacher.name} is not a trained classifier: it lacks the weights {missing[0]}.")
    if found["mismatched_keys"]:
        name, saved, wanted = min(found["mismatched_keys"])
        raise InputError(
            f"--teacher {teacher.name}: its weights {name} have the shape {list(saved)}, and its config.json asks for "
            f"{list(wanted)}. There, id2label needs one name for each output."
        )
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise InputError(f"--teacher {teacher.name} has no tokenizer files. Save the tokenizer beside the model.")
    positions = getattr(teacher.config, "max_position_embeddings", None)
    if positions and 0 < positions < tokenizer.model_max_length:
        tokenizer.model_max_length = positions - _POSITION_OFFSET
    return model.eval(), tokenizer


def _encoded(tokenizer: Any, *columns: list[str]) -> Any:
    """A literal "</s>" stays text: BART and T5 classify from that token, and count it. A lone surrogate is U+FFFD."""
    inputs = tokenizer(
        *([text.encode("utf-16", "surrogatepass").decode("utf-16", "replace") for text in texts] for texts in columns),
        padding=len(columns[0]) > 1,
        truncation=True,
        split_special_tokens=True,
        return_special_tokens_mask=True,
        return_tensors="pt",
    )
    ids, added = inputs["input_ids"], inputs.pop("special_tokens_mask").bool()
    if tokenizer.unk_token_id is not None:  # a Unigram model finds its special tokens in the text all the same
        ids[torch.isin(ids, torch.tensor(tokenizer.all_special_ids)) & ~added] = tokenizer.unk_token_id
    return inputs


@torch.inference_mode()
def _logits(model: Any, tokenizer: Any, batch_size: int, texts: list[str], seconds: list[str]) -> Tensor:
    columns = [texts, seconds] if seconds else [texts]
    batches = (
        _encoded(tokenizer, *(column[first : first + batch_size] for column in columns))
        for first in range(0, len(texts), batch_size)
    )
    return torch.cat([model(**inputs.to(model.device)).logits.float().cpu() for inputs in batches])


def _classification_logits(logits: Logits, rows: Sequence[Example]) -> Tensor:
    return logits([row.text for row in rows], [row.text_pair for row in rows if row.text_pair is not None])


def _entailment_logits(teacher: Teacher, logits: Logits, rows: Sequence[Example]) -> Tensor:
    """Labels that exclude each other compete by their entailment. Others weigh it against their contradiction."""
    hypotheses = [str(teacher.template).format(label) for label in teacher.labels]
    # [rows, labels, outputs]
    found = logits([row.text for row in rows for _ in hypotheses], hypotheses * len(rows)).unflatten(0, (len(rows), -1))
    entailment, contradiction = teacher.output_named("entail"), teacher.output_named("contradict")
    if not teacher.multi_label or found.size(2) == 1:
        return found[..., entailment]
    if contradiction is None:  # as in a model of "entailment" and "not_entailment"
        contradiction = -1 if entailment == 0 else 0
    return found[..., entailment] - found[..., contradiction]


def load_teacher(teacher: Teacher, device: torch.device, batch_size: int) -> Ask:
    """The teacher reads as much of each text as it can."""
    model, tokenizer = _model_and_tokenizer(teacher, device)
    if isinstance(teacher.config, SymNeuralConfig):
        explain = SpanExplanationPipeline(model=model, tokenizer=tokenizer, device=device, batch_size=batch_size)
        return lambda rows: [[*row.values()] for row in explain.probabilities([row.item._asdict() for row in rows])]
    pads = None not in (tokenizer.pad_token, getattr(teacher.config, "pad_token_id", None))
    logits = partial(_logits, model.to(device), tokenizer, batch_size if pads else 1)

    def ask(rows: Sequence[Example]) -> list[list[float]]:
        zero_shot = teacher.template is not None
        found = _entailment_logits(teacher, logits, rows) if zero_shot else _classification_logits(logits, rows)
        if not found.isfinite().all():
            raise InputError(f"--teacher {teacher.name} gives scores that are not numbers, with {model.dtype} weights.")
        return (found.sigmoid() if teacher.multi_label else found.softmax(1)).tolist()

    return ask
