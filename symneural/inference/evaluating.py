"""Score a pipeline on labelled examples."""

import logging
import random
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ..data import Example, InputError
from .running import explained, progress

if TYPE_CHECKING:
    from modeling_symneural import SpanExplanationPipeline

logger = logging.getLogger(__name__)


def _results(
    pipeline: "SpanExplanationPipeline", examples: Sequence[Example], batch_size: int, **options: Any
) -> list[dict[str, Any]]:
    rows = progress(explained(pipeline, examples, batch_size, **options), total=len(examples))
    return [result for _, result in rows]


def evaluate_pipeline(
    pipeline: "SpanExplanationPipeline",
    examples: Sequence[Example],
    *,
    batch_size: int = 32,
    faithfulness_rows: int | None = None,
) -> dict[str, Any]:
    """What `symneural evaluate --json` prints. Faithfulness is measured on a fixed sample of `faithfulness_rows`."""
    from ..evaluation import score_results  # scikit-learn is slow to import
    from ..evaluation.calibration import calibration_error
    from ..evaluation.faithfulness import faithfulness
    from ..evaluation.levels import level_scores, with_whole_labels
    from ..evaluation.scores import confusions
    from ..evaluation.span_checks import span_checks
    from ..evaluation.training_rows import were_trained_on

    if not examples or any(example.labels is None for example in examples):
        raise InputError("Evaluation needs rows, each with its gold labels.")
    if faithfulness_rows and any(example.tree is not None for example in examples):
        raise InputError("--faithfulness removes words, and there are no given trees for the texts that remain.")
    nothing_label = pipeline.model.config.nothing_label
    results = _results(pipeline, examples, batch_size)
    levels = {}
    if (config := pipeline.model.config).label_levels:
        levels, by_row = (
            {"levels": level_scores(config, results, examples)},
            dict(zip(map(id, examples), results, strict=True)),
        )
        examples = with_whole_labels(config, examples)
        results = [by_row[id(example)] for example in examples]
    scores = score_results(results, examples, nothing_label) | levels
    scores["calibration_error"] = calibration_error(results, examples, pipeline.model.config.multi_label)
    if seen := sum(were_trained_on(pipeline.model.config, examples)):
        scores["training_rows"] = seen
        logger.info(f"{seen} of the {len(examples)} rows have a text that the model was trained on, which flatters it.")
    if (confused := confusions(results, examples, nothing_label)) is not None:
        scores["confusions"] = confused
    if faithfulness_rows:
        sample = random.Random(0).sample(examples, min(faithfulness_rows, len(examples)))
        detailed = _results(pipeline, sample, batch_size, return_details=True)
        scores["faithfulness"] = faithfulness(progress(detailed), pipeline.probabilities)
        scores |= span_checks(detailed, lambda texts: _results(pipeline, list(map(Example, texts)), batch_size))
    return scores
