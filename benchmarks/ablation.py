"""Leave each part out of the recipe `reasons` in turn, or add one, and score the dev rows.

    python -m benchmarks.ablation [CUT ...] [--variants "no regression" ...]

To keep it affordable, each model trains on the first 1,000 rows of its cut.
"""

from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

from modeling_symneural.legacy.reason_head import LocalEvidence
from symneural.inference import load_pipeline
from symneural.training.runs import classification

from .common import benchmark_parser, stored
from .cuts import CUTS, Cut
from .everyday import scores_of, train

_ROWS = 1000
# The flags of `symneural train`. The parts that have none are taken out by `_without`.
VARIANTS = {
    "default": "",
    "no regression": "--config_overrides evidence_scale=1",
    "no local evidence": "",
    "no fine-tuning": "--freeze_leaf_encoder true",
    "no bond cost": "--config_overrides bond_cost=0",
    "no gap cost": "--config_overrides gap_cost=0",
    "no word bonus": "--word_bonus 0",
    "two taps, not three": "--config_overrides leaf_taps=2",
    "with a composer": "--config_overrides composer=transformer",
}


def _without(variant: str) -> AbstractContextManager[Any]:
    if variant == "no regression":
        return patch.object(classification, "start_from_regression", lambda *_: None)
    if variant == "no local evidence":
        scores = LocalEvidence.forward
        return patch.object(LocalEvidence, "forward", lambda self, features: 0 * scores(self, features).detach())
    return nullcontext()


def measure(cut: Cut, folder: Path, variant: str) -> dict[str, float]:
    with _without(variant):
        costs = train(cut._replace(train=cut.train[:_ROWS]), folder, *VARIANTS[variant].split())
        return costs | scores_of(load_pipeline(str(folder)), cut.dev, cut.marks)


def main() -> None:
    parser = benchmark_parser(__doc__)
    parser.add_argument("cuts", nargs="*", metavar="CUT", default=["tweets", "banking77"])
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=VARIANTS)
    args = parser.parse_args()
    for name in args.cuts:
        cut = CUTS[name](args.data)
        for variant in args.variants:
            stored("ablation", f"{name}, {variant}", partial(measure, cut, args.work / "ablation", variant), args.again)


if __name__ == "__main__":
    main()
