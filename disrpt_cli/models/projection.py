"""A linear layer that, once its weights are fixed, keeps them in the form that multiplies fastest."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from disrpt_cli.settings import Precision


class Projection(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(outputs, inputs))
        self.bias = nn.Parameter(torch.empty(outputs))
        self._bf16: Tensor | None = None
        self._int8: tuple[Tensor, Tensor] | None = None

    def fix(self, precision: Precision) -> None:
        """Convert the weights once. `weight` stays as it is, since that is what gets saved."""
        weight = self.weight.detach()
        self._bf16 = weight.bfloat16() if precision == "bf16" else None
        self._int8 = _quantise(weight) if precision == "int8" else None

    def forward(self, values: Tensor) -> Tensor:
        if self._int8 is None:
            return F.linear(values, self.weight if self._bf16 is None else self._bf16, self.bias)
        (weight, weight_scales), (rows, row_scales) = self._int8, _quantise(values)
        return torch.addcmul(self.bias, torch._int_mm(rows, weight.T) * row_scales, weight_scales.T)


def _quantise(matrix: Tensor) -> tuple[Tensor, Tensor]:
    """Each row has its own scale, so that no subword's result depends on the rest of the batch."""
    scales = matrix.abs().amax(1, keepdim=True).clamp_(min=1e-12) / 127
    return (matrix / scales).round_().to(torch.int8), scales
