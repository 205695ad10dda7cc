"""The span-explanation pipeline of an export."""

from pathlib import Path
from typing import Any

from modeling_symneural.pipeline.explainer import Explainer

from .classifier import ExportedClassifier
from .folder import TOKENIZER, read_description
from .tokenizer import ExportedTokenizer


class ExportedPipeline(Explainer):
    """Takes the inputs and the options of `SpanExplanationPipeline`, and gives its results."""

    def __init__(self, folder: Path, *, batch_size: int | None = None, **options: Any) -> None:
        description = read_description(folder)
        self.model = ExportedClassifier(folder, description)
        self.tokenizer = ExportedTokenizer(folder / TOKENIZER, **description["tokenizer"])
        self._batch_size = batch_size
        self._preprocess_params, self._forward_params, self._postprocess_params = self._sanitize_parameters(**options)

    def forward(self, model_inputs: dict[str, Any], threshold: Any = None, **options: Any) -> dict[str, Any]:
        inputs = {name: values for name, values in model_inputs.items() if name != "rows"}
        tree = bool(options.get("return_tree") or options.get("return_details"))
        wanted = {"output_tree": tree, "output_phrase_vectors": bool(options.get("return_vectors"))}
        return model_inputs | self.model(**inputs, **wanted, threshold=threshold)
