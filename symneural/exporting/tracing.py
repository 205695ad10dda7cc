"""Turn one network into an ONNX graph, and check it on inputs of other shapes."""

import io
import warnings
from typing import Any

import numpy as np
import onnx
import torch
from onnxruntime.transformers.fusion_options import FusionOptions
from onnxruntime.transformers.optimizer import optimize_by_fusion
from torch import Tensor, nn

from ..data import InputError
from ..runtime.network import Network
from .networks import Part

OPSET = 20  # the first with GELU
_TRACED = (3, 7)  # rows, and their length
_CHECKED = ((1, 2), (5, 11))  # a trace keeps a size that Python code has read, which shows only at other sizes
_TOLERANCE = 1e-3  # of the largest output


class _Traced(nn.Module):
    """The exporter takes a module, and finds the weights among its children."""

    def __init__(self, model: nn.Module, part: Part) -> None:
        super().__init__()
        self.model, self.part = model, part

    def forward(self, *inputs: Tensor) -> Tensor:
        return self.part.function(*inputs)


def _export(model: nn.Module, part: Part) -> bytes:
    """With TorchScript's exporter, which takes an LSTM over any length, and a second for what the other takes many."""
    inputs, others, file = part.inputs(*_TRACED), part.inputs(*_CHECKED[-1]), io.BytesIO()
    varying = {
        f"input_{number}": {axis: ("rows", "length")[axis] for axis in range(x.dim()) if x.size(axis) != y.size(axis)}
        for number, (x, y) in enumerate(zip(inputs, others, strict=True))
    }
    with warnings.catch_warnings(), torch.enable_grad():  # without gradients, attention takes a kernel that ONNX lacks
        warnings.simplefilter("ignore")  # they are about sizes that may be kept, for which the graph is checked
        torch.onnx.export(
            _Traced(model, part).eval(),
            inputs,
            file,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=OPSET,
            input_names=list(varying),
            dynamic_axes=varying,
        )
    return file.getvalue()


def _with_fused_attention(graph: bytes, encoder_config: Any) -> bytes:
    """One operator for each layer's attention saves a short text 7% of its time. ONNX Runtime knows BERT's pattern."""
    if getattr(encoder_config, "model_type", None) != "bert":
        return graph
    options = FusionOptions("bert")
    options.use_multi_head_attention = True  # it leaves the products with weights outside, to be quantized
    options.enable_skip_layer_norm = options.enable_embed_layer_norm = False  # one is slower, one hides the table
    sizes = encoder_config.num_attention_heads, encoder_config.hidden_size
    return optimize_by_fusion(onnx.load_from_string(graph), "bert", *sizes, options).model.SerializeToString()


def _check(graph: bytes, part: Part) -> None:
    network = Network(graph)
    for shape in _CHECKED:
        inputs = part.inputs(*shape)
        with torch.no_grad():
            expected = part.function(*inputs).numpy()
        found = network(*(values.numpy() for values in inputs))
        if found.shape != expected.shape or not np.abs(found - expected).max() <= _TOLERANCE * max(
            abs(expected).max(), 1
        ):
            raise ValueError("its graph does not compute what PyTorch does")


def traced(model: nn.Module, name: str, part: Part) -> onnx.ModelProto:
    """`model` holds the part's weights."""
    try:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            graph = _with_fused_attention(_export(model, part), part.encoder_config)
            _check(graph, part)
    except Exception as error:  # any Hub encoder may be in there, and fail in any way
        reason = (str(error).splitlines() or [type(error).__name__])[0]
        raise InputError(f"The model's {name} cannot be exported to ONNX: {reason}") from error
    return onnx.load_from_string(graph)
