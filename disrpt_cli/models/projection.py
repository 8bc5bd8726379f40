"""A linear layer that, while its weights are fixed, keeps them in the form that multiplies fastest."""

from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from disrpt_cli.models.int8 import Int8Matrix
from disrpt_cli.models.products import SampledLinear


class Projection(nn.Module):
    """`weight` itself is never converted, since it is what gets trained and saved."""

    def __init__(self, inputs: int, outputs: int, share: float) -> None:
        super().__init__()
        self.share = share
        self.weight = nn.Parameter(torch.empty(outputs, inputs))
        self.bias = nn.Parameter(torch.empty(outputs))
        self._fixed: Callable[[Tensor], Tensor] | None = None

    def fix_in_bf16(self) -> None:
        self._fixed = partial(F.linear, weight=self.weight.bfloat16(), bias=self.bias.bfloat16())

    def fix_in_int8(self, sample: Tensor) -> None:
        self._fixed = Int8Matrix(self.weight, self.bias, sample).linear

    def release(self) -> None:
        self._fixed = None

    def forward(self, values: Tensor) -> Tensor:
        if self._fixed is not None:
            return self._fixed(values)
        if self.share == 1 and not values.is_cpu:
            return F.linear(values, self.weight, self.bias)
        device = values.device.type
        dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else values.dtype
        return SampledLinear.apply(values.to(dtype), self.weight.to(dtype), self.bias.to(dtype), self.share)
