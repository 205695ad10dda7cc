"""The methods, by the names that `config.method` gives."""

from typing import Any

from ..heads.method import Method
from ..heads.tree_pass import tree_pass
from ..heads.yield_head import check_yield
from ..hub.old_formats import old_head
from .baselines.baseline_heads import INSTANCES, ROOT
from .baselines.sentence_pairs import PAIRS
from .paper.paper_method import PAPER
from .reasons.reasons_method import REASONS
from .values.values_method import VALUES

METHODS = {
    "reasons": REASONS,
    "values": VALUES,
    "paper": PAPER,
    "root": ROOT,
    "mil": INSTANCES,
    "mimll": INSTANCES,
    "pairs": PAIRS,
}


def method_of(config: Any) -> Method:
    return METHODS.get(config.method) or Method(old_head(config), tree_pass, check_yield)
