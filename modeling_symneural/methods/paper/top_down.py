"""The top-down encoder (Hu, Kong and Tu, 2023, section 3.1), which gives each node the context around it."""

import torch
from torch import Tensor, nn

from ...structures.forest import Forest
from ...structures.sweeps import sweep_down


class TopDownEncoder(nn.Module):
    """Passes context from the root to the leaves: a small Transformer reads each parent with its two children."""

    def __init__(self, hidden_size: int, num_heads: int, num_layers: int, dropout: float) -> None:
        super().__init__()
        self.root = nn.Embedding(1, hidden_size)
        self.roles = nn.Embedding(3, hidden_size)  # parent, left, right
        self.layers = nn.Sequential(
            *(
                nn.TransformerEncoderLayer(hidden_size, num_heads, hidden_size, dropout, "gelu", batch_first=True)
                for _ in range(num_layers)
            )
        )

    def at_roots(self, roots: Tensor) -> Tensor:
        return self.layers(torch.stack([self.root.weight.expand_as(roots), roots], 1))[:, 1]

    def at_children(self, parents: Tensor, pairs: Tensor) -> Tensor:
        """[parents, hidden] and [parents, 2, hidden] to [2 * parents, hidden]."""
        return self.layers(torch.cat([parents[:, None], pairs], 1) + self.roles.weight)[:, 1:].flatten(0, 1)

    def forward(self, tree: Forest, states: Tensor) -> Tensor:
        """Bottom-up states [cells, hidden] to top-down states of the same shape."""
        return sweep_down(tree, states, self.at_roots, self.at_children)
