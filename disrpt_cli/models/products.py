"""The matrix products of a linear layer, forward and backward."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from disrpt_cli.models.hardware import cpu_has


def product(values: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear`, with no gradient."""
    if values.is_cpu and values.dtype == torch.float32 and cpu_has("avx512_f"):
        # Through oneDNN, since torch's default for fp32 leaves AVX-512 unused on AMD's processors.
        return torch.ops.mkldnn._linear_pointwise(values, weight, bias, "none", [], "")
    return F.linear(values, weight, bias)


class SampledLinear(torch.autograd.Function):
    """A linear layer whose backward pass multiplies only `share` of the rows.

    Most subwords are easy, and their gradient is next to nothing. Rows are drawn by the size of their
    gradient and weighted to make up for the rest, so the result is right on average.
    """

    @staticmethod
    def forward(context: Any, values: Tensor, weight: Tensor, bias: Tensor, share: float) -> Tensor:
        context.save_for_backward(values, weight)
        context.share = share
        return product(values, weight, bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:  # type: ignore[override]
        (values, weight), for_bias = context.saved_tensors, gradient.sum(0)
        count = max(1, round(context.share * len(values)))
        if count == len(values):
            return product(gradient, weight.T), product(gradient.T, values.T), for_bias, None
        rows, weights = priority_sample(gradient.norm(dim=1).float(), count)
        drawn = gradient.index_select(0, rows).mul_(weights[:, None].to(gradient.dtype))
        for_values = torch.zeros_like(values).index_copy_(0, rows, product(drawn, weight.T))
        return for_values, product(drawn.T, values.index_select(0, rows).T), for_bias, None


def priority_sample(sizes: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """`count` indices, and weights that make any sum over them unbiased (Duffield, Lund and Thorup, 2007)."""
    priorities, rows = (sizes / (1 - torch.rand_like(sizes))).topk(count + 1)
    rows = rows[:-1]
    return rows, (priorities[-1] / sizes[rows].clamp(min=1e-30)).clamp(min=1)
