"""LoRA on a classifier's leaf encoder, with PEFT."""

import re
from typing import Any

from torch import nn

from modeling_symneural.methods.reasons.cutter import Cutter

from ...data import InputError

_TRAINED_IN_FULL = re.compile(
    r"head|chart_head|symneural\.top_down"
    r"|symneural\.backbone\.(leaves\.projection|parser|composer\.(tasks|gate|score|layers\.\d+))"
)


def lora_config(model: Any, **options: Any) -> Any:
    """A `peft.LoraConfig` that adapts the leaf encoder's linear layers, and trains the parts above it in full.

    It spares the layers that never train. The adapter then holds all that training changes.
    `options` are those of `LoraConfig`.
    """
    from peft import LoraConfig

    names = dict(model.named_modules())
    parts = getattr(model.symneural.backbone.leaves, "tunable_parts", ())
    tunable = {module for part in parts for module in part.modules() if isinstance(module, nn.Linear)}
    targets = [name for name, module in names.items() if module in tunable]
    if not targets:
        raise InputError("LoRA needs a leaf encoder with layers, which this model lacks. Train the whole model.")
    # The composer goes piece by piece: with task_type="SEQ_CLS", PEFT claims the one that is named `score`.
    trained = [name for name in names if _TRAINED_IN_FULL.fullmatch(name) and not isinstance(names[name], Cutter)]
    return LoraConfig(**{"target_modules": targets, "modules_to_save": trained} | options)
