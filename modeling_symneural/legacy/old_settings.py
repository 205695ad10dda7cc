"""The settings that only the heads of format versions 2 and 3 read."""

from typing import Any

_COSTS = {"span_cost": 1.0, "word_cost": 2.0, "edge_cost": 2.0, "bond_cost": 0.6, "gap_cost": 0.4}


def add_old_settings(config: Any) -> None:
    """Give the config of such a head those that it lacks."""
    for name, value in _COSTS.items():
        setattr(config, name, getattr(config, name, value))
    config._require_at_least(0.0, *_COSTS)
