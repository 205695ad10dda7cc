"""A pipeline's options and its steps from texts to results, whatever runs the model. It needs no torch."""

from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from ..text.ignoring import without_unread
from ..text.readability import is_readable
from ..text.tokenizing import MAX_TOKENS, Item, input_arrays, tokenize
from ..text.unread import Phrases, Unread, as_patterns, as_phrases
from .batching import BATCH_TOKENS, batches_by_length, map_inputs
from .results import Row, Threshold, entropies, label_scores, pair_results, text_results, trust

# The options of the three steps: preprocess, forward and postprocess.
_OPTIONS = (
    ("max_length", "truncation", "padding", "ignore", "ignore_pattern"),
    ("batch_tokens", "threshold", "return_tree", "return_details", "return_vectors"),
    ("return_tree", "return_details", "top_k", "threshold"),
)
_PROBABILITIES_BATCH_SIZE = 256  # so many that `batch_tokens` is the limit for all but the shortest texts


class Reading(NamedTuple):
    """A text's result, and what tuning and the statistics for `novelty` are fitted on."""

    result: dict[str, Any]
    logits: np.ndarray  # [num_labels]
    entropy: float
    vector: np.ndarray | None  # [width]; a pair of texts has none


def _select(chunk: dict[str, Any], rows: list[int], width: int) -> dict[str, Any]:
    """Some rows of what `preprocess` gave, without the padding that only the other rows need."""
    return {
        name: [values[i] for i in rows] if name == "rows" else values[rows, :width] for name, values in chunk.items()
    }


class Explainer:
    """All of `SpanExplanationPipeline` but the model's pass. A subclass sets these attributes, and has `forward`."""

    model: Any
    tokenizer: Any
    _batch_size: int | None
    # The options that it was made with, as `_sanitize_parameters` sorts them.
    _preprocess_params: dict[str, Any]
    _forward_params: dict[str, Any]
    _postprocess_params: dict[str, Any]

    def forward(self, model_inputs: dict[str, Any], **options: Any) -> dict[str, Any]:
        """The inputs, with the fields of the classifier's output added."""
        raise NotImplementedError

    def _sanitize_parameters(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        if unknown := [name for name in options if not any(name in step for step in _OPTIONS)]:
            raise TypeError(f"The span-explanation pipeline has no option {', '.join(unknown)}.")
        before, during, after = (
            {name: options[name] for name in step if options.get(name) is not None} for step in _OPTIONS
        )
        for name, checked in (("ignore", as_phrases), ("ignore_pattern", as_patterns)):
            if name in before:
                before[name] = checked(before[name])
        if "top_k" in options:  # the one option for which `None` is a value
            top_k = after["top_k"] = options["top_k"]
            if top_k is not None and (not isinstance(top_k, Integral) or int(top_k) < 0):
                raise ValueError(f"top_k must be a whole number of at least 0, or None for all labels, not {top_k!r}.")
        return before, during, after

    def __call__(self, inputs: Any, *, batch_size: int | None = None, num_workers: int = 0, **options: Any) -> Any:
        """Each step takes many texts, which is faster than the stock loop over single ones."""
        size = next(size for size in (batch_size, self._batch_size, 1) if size is not None)
        return self._map(self.postprocess, inputs, size, options)

    def probabilities(self, texts: Any, *, batch_size: int | None = None, **options: Any) -> Any:
        """Every label's probability, as a dict for one text or a list of dicts for many. It batches by default."""
        return self._by_label(partial(label_scores, self.model.config), texts, batch_size, options)

    def logits(self, texts: Any, *, batch_size: int | None = None, **options: Any) -> Any:
        """As `probabilities`, but the model's `logits`, which do not round to 0 or 1."""
        return self._by_label(np.asarray, texts, batch_size, options)

    def readings(self, texts: list[Any], batch_size: int) -> list[Reading]:
        """For fitting: all that one pass over the texts tells."""

        def finish(outputs: dict[str, Any], **options: Any) -> list[Reading]:
            results, logits = self.postprocess(outputs, **options), np.asarray(outputs["logits"])
            vectors = np.asarray(outputs["text_vectors"]) if "text_vectors" in outputs else [None] * len(results)
            return list(map(Reading, results, logits, entropies(self.model.config, logits), vectors))

        return self._map(finish, texts, batch_size, {})

    def _by_label(
        self, convert: Callable[[np.ndarray], np.ndarray], texts: Any, batch_size: int | None, options: dict[str, Any]
    ) -> Any:
        def by_name(outputs: dict[str, Any], **_: Any) -> list[dict[str, float]]:
            names = self.model.config.label_names
            return [dict(zip(names, row, strict=True)) for row in convert(np.asarray(outputs["logits"])).tolist()]

        size = next(size for size in (batch_size, self._batch_size, _PROBABILITIES_BATCH_SIZE) if size is not None)
        results = self._map(by_name, texts, size, options)
        return results if isinstance(results, dict) else list(results)

    def _map(self, finish: Callable[..., list[Any]], inputs: Any, batch_size: int, options: dict[str, Any]) -> Any:
        """Run the model on batches of similar length. `finish` turns a batch's outputs into its results."""
        before, during, after = self._sanitize_parameters(**options)
        before, after = self._preprocess_params | before, self._postprocess_params | after
        during = self._forward_params | during
        batch_tokens = during.get("batch_tokens", BATCH_TOKENS)
        for name, value in (("batch_size", batch_size), ("batch_tokens", batch_tokens)):
            if value < 1:
                raise ValueError(f"{name} must be at least 1, not {value}.")

        def run(items: list[Item]) -> list[Any]:
            chunk = self.preprocess(items, **before)
            if len(items) == 1:
                return finish(self.forward(chunk, **during), **after)
            lengths = [len(row.offsets) for row in chunk["rows"]]
            found: dict[int, Any] = {}
            for rows in batches_by_length(lengths, batch_size, batch_tokens):
                batch = _select(chunk, rows, max(lengths[rows[0]], 1))
                found.update(zip(rows, finish(self.forward(batch, **during), **after), strict=True))
            return [found[row] for row in range(len(items))]

        return map_inputs(run, inputs, batch_size)

    def preprocess(
        self,
        input_: list[Item],
        max_length: int = MAX_TOKENS,
        truncation: bool | str = True,
        ignore: Phrases = None,
        ignore_pattern: Phrases = None,
        **_: Any,
    ) -> dict[str, Any]:
        pairs = self.model.config.sentence_pairs
        if any((item.text_pair is not None) != pairs for item in input_):
            wanted = "pairs: give dicts with 'text' and 'text_pair'" if pairs else "single texts, with no 'text_pair'"
            raise ValueError(f"This model classifies {wanted}.")
        unread = Unread.of(self.model.config).plus(ignore, ignore_pattern)
        items, texts = zip(*(without_unread(item, unread) for item in input_), strict=True)
        encoded, cut = tokenize(self.tokenizer, items, max_length, truncation=truncation)
        readable = [self._is_readable(item, encoded, row) for row, item in enumerate(items)]
        rows = list(map(Row, input_, texts, encoded["offset_mapping"], cut, readable))
        return {**input_arrays(encoded, items), "rows": rows}

    def _is_readable(self, item: Item, encoded: Any, row: int) -> bool:
        ids, offsets = encoded["input_ids"][row], encoded["offset_mapping"][row]
        texts = [(item.text, ids, offsets)]
        if item.text_pair is not None:
            second = [*encoded.sequence_ids(row), 1].index(1)
            texts = [(item.text, ids[:second], offsets[:second]), (item.text_pair, ids[second:], offsets[second:])]
        return all(is_readable(*text, self.model.config.backbone_config, self.tokenizer.unk_token_id) for text in texts)

    def postprocess(
        self,
        model_outputs: dict[str, Any],
        return_tree: bool = False,
        return_details: bool = False,
        top_k: int | None = 0,
        threshold: Threshold = None,
        **_: Any,
    ) -> list[dict[str, Any]]:
        outputs = {name: values if name == "rows" else np.asarray(values) for name, values in model_outputs.items()}
        config = self.model.config.with_threshold(threshold)
        if not config.sentence_pairs:
            results = text_results(config, outputs, top_k, trees=return_tree, details=return_details)
        elif return_tree or return_details:
            raise ValueError("A model for pairs labels no phrases, so it has no label tree and no details to show.")
        else:
            results = pair_results(config, outputs, top_k)
        fields = trust(config, outputs, self.model.familiarity)
        return [result | more for result, more in zip(results, fields, strict=True)]
