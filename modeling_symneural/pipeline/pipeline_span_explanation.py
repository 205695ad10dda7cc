"""The "span-explanation" pipeline: a text's labels, and the words that carry each."""

from pathlib import Path
from typing import Any

import torch
from transformers import Pipeline

from ..hub.checkpoint_base import complete_upload
from ..hub.checkpoint_files import require_vocabulary
from ..text.tokenizing import MAX_TOKENS, Item
from ..text.unread import Phrases
from .devices import choose_device
from .explainer import Explainer
from .results import Threshold

TASK = "span-explanation"


class SpanExplanationPipeline(Explainer, Pipeline):
    """Classifies texts, and says which words carry each label.

    ```python
    explain = pipeline("span-explanation", model=path_or_repo, trust_remote_code=True)
    explain("Book a table, then play some jazz")
    ```

    A result has `text`, `truncated`, `labels` (`label`, `score`) and `spans` (`label`, `score`, `start`, `end`,
    `text`, `share`, `cores`). A model that reads phrases alone adds `score_without` to each span, and `against`.
    A span that a rule decided has its number as `rule`. Labels in levels add `path`, with an entry for each level.

    A list in gives a list out. A Series, an array, a dataset or a generator gives an iterator, with a length
    if the input has one. An input may be a dict with `text` and a bracketed `tree` to use in place of the parser's.

    `novelty` is the share of held-out training rows that look more familiar than the text, or `None` if the model has
    no record of them. `abstain` is `None`, or why a person should look: "unreadable", "unfamiliar" or "unsure".

    A model for pairs takes dicts with `text` and `text_pair` (and `tree_pair`). It gives labels, and no spans.

    Args:
        threshold: For a multi-label model, in place of the config's: a number for all labels, or a dict for some.
        top_k: Add `alternatives`: this many of the most probable labels that were not given, or with `None` all.
            Each has `label`, `score` and the `spans` that speak for it.
        return_tree: Add `tree`, all nodes in pre-order with `start`, `end`, `label`, `score`, `parent` and `visited`.
        return_details: Add `phrases`, `flips` to each span, two orders of the words (`ranking` and `evidence`)
            to each label, and `probabilities` and `verdict` to each node.
        return_vectors: Add `vector`, an array, to each span of a model that reads phrases alone.
        ignore: Read each text as if it lacked these phrases, and those of the model's config. No span covers one.
        ignore_pattern: The same for what these regular expressions match. ^ and $ match at each line.
        max_length: Read at most this many tokens of a text.
        truncation: As a tokenizer's. With `False` a text of more than `max_length` tokens is refused.
        padding: Taken, as by the stock pipelines. No result depends on it.
        batch_size: The most texts in a batch. Texts of similar length go together; the results keep their order.
        batch_tokens: The most tokens in a batch, padding included, which bounds the memory. A longer text goes alone.
    """

    _load_processor = False
    _load_image_processor = False
    _load_feature_extractor = False
    _load_tokenizer = True
    _non_generation_params = ("max_length",)
    modelcard = None  # Transformers 5.0 reads this when it saves a pipeline, and never sets it

    def __init__(self, model: Any, *args: Any, device: Any = None, **kwargs: Any) -> None:
        if getattr(model, "hf_device_map", None) is None:
            if device is None and model.device.type == "cpu" and torch.backends.mps.is_available():
                device = choose_device()
            elif isinstance(device, str | torch.device):
                model.to(choose_device(device))  # in a distributed job, Transformers leaves a model where it is
        super().__init__(model, *args, device=device, **kwargs)
        self.task: str = self.task or TASK  # tools such as MLflow store it, and load the pipeline by it
        require_vocabulary(self.tokenizer)

    def preprocess(
        self,
        input_: list[Item],
        max_length: int = MAX_TOKENS,
        truncation: bool | str = True,
        ignore: Phrases = None,
        ignore_pattern: Phrases = None,
        **_: Any,
    ) -> dict[str, Any]:
        chunk = super().preprocess(input_, max_length, truncation, ignore, ignore_pattern)
        return {name: values if name == "rows" else torch.from_numpy(values) for name, values in chunk.items()}

    def forward(self, model_inputs: dict[str, Any], **options: Any) -> dict[str, Any]:
        """The model takes its inputs on the host and leaves its outputs there, so the stock moves are not needed."""
        with self.device_placement(), torch.inference_mode():
            return self._forward(model_inputs, **options)

    def _forward(self, input_tensors: dict[str, Any], threshold: Threshold = None, **options: Any) -> dict[str, Any]:
        inputs = {name: value for name, value in input_tensors.items() if name != "rows"}
        wanted = dict.fromkeys(("output_subtree_logits", "output_whole_words", "output_text_vectors"), True)
        wanted["output_tree"] = bool(options.get("return_tree") or options.get("return_details"))
        wanted["output_phrase_vectors"] = bool(options.get("return_vectors"))
        output = self.model(**inputs, **wanted, predict_on_host=True, threshold=threshold)
        return {**input_tensors, **output}

    def _upload_modified_files(self, working_dir: Any, *args: Any, **kwargs: Any) -> Any:
        complete_upload(self.model, Path(working_dir))
        return super()._upload_modified_files(working_dir, *args, **kwargs)
