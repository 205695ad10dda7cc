"""LoRA on a classifier's leaf encoder, with PEFT."""

import re
from typing import Any

from torch import nn

from ...data import InputError

_TRAINED_IN_FULL = re.compile(
    r"head|chart_head|symneural\.top_down"
    r"|symneural\.backbone\.(leaves\.projection|parser|composer\.(tasks|gate|score|layers\.\d+))"
)


def lora_config(model: Any, **options: Any) -> Any:
    """A `peft.LoraConfig` that adapts every linear layer of the leaf encoder, and trains the parts above it in full.

    The adapter then holds all that training changes. `options` are those of `LoraConfig`.
    """
    from peft import LoraConfig

    names = dict(model.named_modules())
    targets = [name for name, module in names.items() if ".leaves.encoder." in name and isinstance(module, nn.Linear)]
    if not targets:
        raise InputError("LoRA needs a leaf encoder with layers, which this model lacks. Train the whole model.")
    # The composer goes piece by piece: with task_type="SEQ_CLS", PEFT claims the one that is named `score`.
    trained = [name for name in names if _TRAINED_IN_FULL.fullmatch(name)]
    return LoraConfig(**{"target_modules": targets, "modules_to_save": trained} | options)
