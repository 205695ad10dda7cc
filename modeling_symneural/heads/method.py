"""What the classifier asks of a method."""

from collections.abc import Callable
from typing import Any, NamedTuple

from torch import Tensor

from .supervision import Targets


class Call(NamedTuple):
    """The arguments of the classifier's `forward`."""

    input_ids: Tensor | None
    attention_mask: Tensor | None
    inputs_embeds: Tensor | None
    given_splits: Tensor | None
    targets: Targets | None
    loss_only: bool
    on_host: bool
    threshold: float | dict[str, float] | None
    unwanted: frozenset[str]  # of the fields that come on request
    tree: bool


class Method(NamedTuple):
    """A way to classify."""

    head: Any  # a class, which is built from the config
    forward: Callable[[Any, Call], dict[str, Any]]  # from the classifier and a call to the fields of its output
    check: Callable[[Any], None]  # raises a `ValueError` for a config that does not suit the method
