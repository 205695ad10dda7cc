"""The "span-explanation" pipeline: a text's labels, and the words that carry each."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import Pipeline

from .checkpoint_base import complete_upload
from .explanation import NONTERMINAL, TERMINAL, LabelTree
from .given_trees import split_scores
from .words import find_units, unpack_kinds

MAX_TOKENS = 16384
_CHARACTERS_PER_TOKEN = 16  # a text is cut to this many for each allowed token before the tokenizer sees it
_SURROGATE = re.compile("[\ud800-\udfff]")


def tokenize(tokenizer: Any, texts: Sequence[str], max_length: int = MAX_TOKENS) -> tuple[Any, list[bool]]:
    """Unpadded `input_ids` and `offset_mapping`, and whether each text was cut. A literal "[SEP]" stays text."""
    if max_length <= tokenizer.num_special_tokens_to_add():
        raise ValueError(f"A maximum length of {max_length} tokens leaves no room for any word.")
    limit = max_length * _CHARACTERS_PER_TOKEN
    encoded = tokenizer(
        [_SURROGATE.sub("\ufffd", text[:limit]) for text in texts],
        truncation=True,
        max_length=max_length,
        return_offsets_mapping=True,
        return_token_type_ids=False,
        return_attention_mask=False,
        split_special_tokens=True,
    )
    # A Unigram model finds its special tokens in the text all the same. They come from characters, unlike real ones.
    if (unknown := tokenizer.unk_token_id) is not None:
        special = set(tokenizer.all_special_ids)
        for ids, offsets in zip(encoded["input_ids"], encoded["offset_mapping"], strict=True):
            ids[:] = [unknown if x in special and end else x for x, (_, end) in zip(ids, offsets, strict=True)]
    cut = [
        bool(encoding.overflowing or text[limit:].strip())
        for text, encoding in zip(texts, encoded.encodings, strict=True)
    ]
    return encoded, cut


def pad_rows(rows: Sequence[Sequence[float]], dtype: type = np.int64) -> tuple[torch.Tensor, torch.Tensor]:
    """Rows padded with zeros on the right, and their attention mask. It needs no padding token."""
    lengths = np.array([len(row) for row in rows])
    mask = np.arange(max(lengths.max(), 1)) < lengths[:, None]
    values: np.ndarray = np.zeros(mask.shape, dtype=dtype)
    values[mask] = np.concatenate(rows)
    return torch.from_numpy(values), torch.from_numpy(mask).long()


def model_inputs(encoded: Any, texts: Sequence[str], trees: Sequence[str | None]) -> dict[str, torch.Tensor]:
    """A batch for any of our models, from the result of `tokenize` and, if there are any, bracketed trees."""
    input_ids, attention_mask = pad_rows(encoded["input_ids"])
    inputs = {"input_ids": input_ids, "attention_mask": attention_mask}
    if given := [tree for tree in trees if tree is not None]:
        if len(given) < len(texts):
            raise ValueError("Give a tree with every text, or with none.")
        rows = [split_scores(*row) for row in zip(given, texts, encoded["offset_mapping"], strict=True)]
        inputs["given_splits"] = pad_rows(rows, np.float32)[0]
    return inputs


def _text_and_tree(item: Any) -> tuple[str, str | None]:
    text, tree = (item.get("text"), item.get("tree")) if isinstance(item, Mapping) else (item, None)
    if not isinstance(text, str):
        raise TypeError(f"Each input must be a string, or a dict with a string under 'text'; got {item!r:.80}.")
    return text, tree


class SpanExplanationPipeline(Pipeline):
    """Classifies texts, and says which words carry each label.

    ```python
    explain = pipeline("span-explanation", model=path_or_repo, trust_remote_code=True)
    explain("Book a table, then play some jazz")
    ```

    A result has `text`, `truncated`, `labels` (`label`, `score`) and `spans` (`label`, `score`, `start`, `end`,
    `text`). A list in gives a list out, and any other iterable an iterator. An input may be a dict with `text`
    and a bracketed `tree` to use in place of the parser's.

    Args:
        return_tree: Add `tree`, all nodes in pre-order with `start`, `end`, `label`, `score`, `parent` and `visited`.
        return_details: Add `cores` and `flips` to each span, a `ranking` of the words to each label, and
            `probabilities` and `verdict` to each node.
        max_length: Read at most this many tokens of a text.
    """

    _load_processor = False
    _load_image_processor = False
    _load_feature_extractor = False
    _load_tokenizer = True
    _non_generation_params = ("max_length",)

    def _sanitize_parameters(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        before = {name: options.pop(name) for name in ("max_length",) if name in options}
        after: dict[str, Any] = {
            name: options.pop(name) for name in ("return_tree", "return_details") if name in options
        }
        if options:
            raise TypeError(f"The span-explanation pipeline has no option {', '.join(options)}.")
        return before, {}, after

    def __call__(self, inputs: Any, *, batch_size: int | None = None, num_workers: int = 0, **options: Any) -> Any:
        """Each step takes a whole batch, which is faster than the stock loop over single texts."""
        before, _, after = self._sanitize_parameters(**options)
        before, after = self._preprocess_params | before, self._postprocess_params | after
        size = next(size for size in (batch_size, self._batch_size, 1) if size is not None)
        if size < 1:
            raise ValueError(f"batch_size must be at least 1, not {size}.")

        def results(items: Iterator[Any]) -> Iterator[dict[str, Any]]:
            while batch := [_text_and_tree(item) for item in islice(items, size)]:
                yield from self.postprocess(self.forward(self.preprocess(batch, **before)), **after)

        if isinstance(inputs, str | bytes | Mapping) or not isinstance(inputs, Iterable):
            return next(results(iter([inputs])))
        return list(results(iter(inputs))) if isinstance(inputs, list | tuple) else results(iter(inputs))

    def preprocess(
        self, input_: list[tuple[str, str | None]], max_length: int = MAX_TOKENS, **_: Any
    ) -> dict[str, Any]:
        texts, trees = zip(*input_, strict=True)
        encoded, cut = tokenize(self.tokenizer, texts, max_length)
        # An iterator, because the base class walks through every list in search of tensors.
        rows = zip(texts, encoded["offset_mapping"], cut, strict=True)
        return {**model_inputs(encoded, texts, trees), "rows": rows}

    def _forward(self, input_tensors: dict[str, Any], **_: Any) -> dict[str, Any]:
        inputs = {name: value for name, value in input_tensors.items() if name != "rows"}
        output = self.model(**inputs, output_subtree_logits=True)
        return {**input_tensors, **output}

    def _upload_modified_files(self, working_dir: Any, *args: Any, **kwargs: Any) -> Any:
        complete_upload(self.model, Path(working_dir))
        return super()._upload_modified_files(working_dir, *args, **kwargs)

    def _whole_word_nodes(self, outputs: dict[str, Any]) -> np.ndarray:
        """[batch, nodes]: neither padding nor a part of a word."""
        spans, backbone = outputs["node_spans"].numpy(), self.model.config.backbone_config
        if backbone.leaf_unit == "word":
            return spans[..., 0] >= 0
        ids, mask = outputs["input_ids"].numpy(), outputs["attention_mask"].bool().numpy()
        words = find_units(ids, mask, unpack_kinds(backbone.token_kinds, backbone.vocab_size), whole_words=True)
        rows, width = np.arange(len(ids))[:, None], ids.shape[1] + 2
        starts, ends = (np.isin(rows * width + spans[..., i], words.row * width + words.spans[:, i]) for i in (0, 1))
        return starts & ends

    def _scores(self, logits: torch.Tensor) -> np.ndarray:
        return (logits.sigmoid() if self.model.config.multi_label else logits.softmax(-1)).numpy()

    def probabilities(self, texts: Sequence[str]) -> list[dict[str, float]]:
        """Every label's probability for each text of one batch."""
        logits = self.forward(self.preprocess([_text_and_tree(text) for text in texts]))["logits"]
        return [dict(zip(self.model.config.label_names, row, strict=True)) for row in self._scores(logits).tolist()]

    def postprocess(
        self, model_outputs: dict[str, Any], return_tree: bool = False, return_details: bool = False, **_: Any
    ) -> list[dict[str, Any]]:
        config, subtree = self.model.config, model_outputs["subtree_logits"]
        names, scores = [*config.label_names, TERMINAL, NONTERMINAL], self._scores(model_outputs["logits"])
        parts = [
            model_outputs["node_spans"].numpy(),
            model_outputs["node_logits"].softmax(-1).numpy(),
            (subtree.sigmoid() if config.multi_label else subtree.double().exp()).numpy(),
            model_outputs["node_labels"].numpy(),
        ]
        nodes = self._whole_word_nodes(model_outputs)
        results = []
        for row, (text, offsets, cut) in enumerate(model_outputs["rows"]):
            tree = LabelTree(text, offsets, names, *(part[row, nodes[row]] for part in parts))
            labels, spans = tree.labels(scores[row], details=return_details), tree.spans(details=return_details)
            results.append({"text": text, "truncated": cut, "labels": labels, "spans": spans})
            if return_tree:
                results[-1]["tree"] = tree.nodes(details=return_details)
        return results
