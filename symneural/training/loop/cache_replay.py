"""Give a resumed run the cached leaves that the interrupted one had."""

from itertools import islice
from typing import Any

import torch
from transformers import TrainerCallback

from .shared_batches import without_shares
from .token_budget import split_batch


class CacheReplay(TrainerCallback):
    """Passes the first epoch's batches through the model again, as far as the run had come, and learns nothing.

    A frozen encoder's states are cached from the first batch that holds a text. In another batch they come out with
    other rounding, which Adam and the choice of trees blow up. Trainer restores the random state after this.
    """

    def on_train_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        batches = islice(kwargs["train_dataloader"], state.global_step * args.gradient_accumulation_steps)
        model = kwargs["model"].train()
        with torch.no_grad():
            for batch in batches:
                for part in split_batch(batch, args.max_tokens_per_pass):
                    model(**without_shares(part, len(batch["input_ids"]))[0], loss_only=True)
