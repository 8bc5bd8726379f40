"""A linear layer that, once its weights are fixed, keeps them in the form that multiplies fastest."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from disrpt_cli.models.hardware import cpu_has
from disrpt_cli.settings import Precision


class Projection(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(outputs, inputs))
        self.bias = nn.Parameter(torch.empty(outputs))
        self._bf16: Tensor | None = None
        self._int8: Int8Matrix | None = None

    def fix(self, precision: Precision) -> None:
        """Convert the weights once. `weight` stays as it is, since that is what gets saved."""
        weight = self.weight.detach()
        self._bf16 = weight.bfloat16() if precision == "bf16" else None
        self._int8 = Int8Matrix(weight) if precision == "int8" else None

    def forward(self, values: Tensor) -> Tensor:
        if self._int8 is not None:
            return self._int8.linear(values, self.bias)
        return F.linear(values, self.weight if self._bf16 is None else self._bf16, self.bias)


class Int8Matrix:
    """Each input row has its own scale, so that no subword's result depends on the rest of the batch."""

    def __init__(self, weight: Tensor) -> None:
        # Without VNNI, pairs of products are summed in 16 bits, which full-range weights would overflow.
        rows, scales = _quantise(weight, 127 if cpu_has("avx512_vnni", "avx_vnni") else 63)
        self.packed, self.scales = torch.ops.onednn.qlinear_prepack(rows, None), scales.flatten()
        self.zero_points = torch.zeros(len(weight), dtype=torch.int64)

    def linear(self, values: Tensor, bias: Tensor) -> Tensor:
        rows, scales = _quantise(values, 127)
        # The fast kernels take unsigned inputs. Flipping the sign bit adds 128, given as their zero point.
        inputs = rows.view(torch.uint8).bitwise_xor_(128), 1.0, 128
        weights = self.packed, self.scales, self.zero_points
        product = torch.ops.onednn.qlinear_pointwise(
            *inputs, *weights, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(bias, product, scales, out=product)


def _quantise(matrix: Tensor, largest: int) -> tuple[Tensor, Tensor]:
    scales = matrix.abs().amax(1, keepdim=True).clamp_(min=1e-12) / largest
    return (matrix / scales).round_().to(torch.int8), scales
