"""Arrays that are saved with a model's weights, and used in numpy."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import nn


class StoredArrays(nn.Module):
    """A buffer of each name and shape, filled with zeros."""

    def __init__(self, shapes: Mapping[str, Sequence[int]]) -> None:
        super().__init__()
        for name, shape in shapes.items():
            self.register_buffer(name, torch.zeros(tuple(shape)))

    def read(self) -> dict[str, np.ndarray]:
        return {name: values.float().cpu().numpy() for name, values in self.named_buffers()}

    def write(self, arrays: Mapping[str, np.ndarray]) -> None:
        for name, values in self.named_buffers():
            values.copy_(torch.from_numpy(arrays[name]))
