"""What makes an accelerator fast, asserted by counting: few copies to the host, and operations for waves, not rows."""

from collections import Counter

import pytest
import torch
from tiny import TEXTS, classifier
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from transformers import pipeline

from modeling_symneural.backbones import encoder_passes

READS = {"cpu", "numpy", "item", "tolist", "nonzero", "__array__", "__bool__", "__int__", "__float__", "__index__"}


class HostCopies(TorchFunctionMode):
    """Takes the weights, and all that is computed from them, to lie on a device, and lists each read of those."""

    def __init__(self, model):
        super().__init__()
        self.on_device, self.reads = {id(weight): weight for weight in model.parameters()}, []

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **kwargs or {})
        if any(id(value) in self.on_device for value in tree_leaves((args, kwargs))):
            if function.__name__ in READS:
                self.reads.append(function.__name__)
                return result.clone() if torch.is_tensor(result) else result
            self.on_device |= {id(value): value for value in tree_leaves(result) if torch.is_tensor(value)}
        return result


class Operations(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.counts = Counter()

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        self.counts[function] += 1
        return function(*args, **kwargs or {})


def training_step(model, tokenizer, texts):
    inputs = tokenizer(texts, padding=True, return_tensors="pt")
    model.train()(**inputs, labels=torch.tensor([[1, 1, 0]] * len(texts)), loss_only=True).loss.backward()


@pytest.mark.parametrize("leaves", ["bert", "tokens", "vectors"])
def test_a_training_step_makes_one_copy_to_the_host(tokenizer, leaves):
    model = classifier(tokenizer, leaves)
    with HostCopies(model) as mode:
        training_step(model, tokenizer, TEXTS)
    assert len(mode.reads) == 1


@pytest.mark.parametrize("head", ["yield", "mimll"])
def test_the_pipeline_makes_one_copy_to_plan_and_one_each_for_scores_and_text_vectors(tokenizer, head):
    model = classifier(tokenizer, head=head)
    explain = pipeline("span-explanation", model=model, tokenizer=tokenizer, device="cpu")
    with HostCopies(model) as mode:
        explain(TEXTS, batch_size=len(TEXTS), return_tree=True, return_details=True)
    assert mode.reads == ["cpu", "cpu", "cpu"]


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("leaves", ["bert", "tokens", "vectors"])
def test_operations_grow_with_the_waves_and_not_with_the_batch(tokenizer, leaves, training, monkeypatch):
    monkeypatch.setattr(encoder_passes, "_PADDING_PER_FORWARD_PASS", 10**6)  # only a CPU takes more passes to pad less

    def count(texts):
        model = classifier(tokenizer, leaves, backbone={"merge_noise": 0.0})
        for module in model.modules():
            module.p = 0.0  # without dropout, equal texts have equal trees
        with Operations() as mode:
            if training:
                training_step(model, tokenizer, texts)
            else:
                model(**tokenizer(texts, padding=True, return_tensors="pt"))
        return mode.counts.total()

    assert count(TEXTS[:2] * 2) == count(TEXTS[:2] * 32) < count([TEXTS[-1], TEXTS[1]] * 2)
