"""Products with a fixed matrix in 8-bit integers, on an x86 processor."""

import torch
from torch import Tensor

from disrpt_cli.models.hardware import has_vnni


class Int8Matrix:
    """Each input row has its own range, so that no subword's result depends on the rest of the batch.

    A few channels of a transformer lie far from zero or swing widely, and would use up that range. So
    each channel is centred and narrowed by what it does in `sample`, and the weights undo both.
    """

    def __init__(self, weight: Tensor, bias: Tensor, sample: Tensor) -> None:
        spread, centre = torch.std_mean(sample.float(), 0)
        # The root leaves half of a channel's excess to the inputs, and moves half into the weights.
        widths = (spread / spread.median().clamp(min=1e-12)).clamp(min=1).sqrt()
        self.factor, self.shift = 1 / widths, -centre / widths
        # Not `weight @ centre`, whose last bit depends on where the weights lie: rounding would magnify it.
        self.bias = bias + (weight * centre).sum(1)
        weight = weight * widths
        # Without VNNI, pairs of products are summed in 16 bits, which full-range weights would overflow.
        self.steps = weight.abs().amax(1).clamp_(min=1e-12) / (127 if has_vnni() else 63)
        weight.div_(self.steps[:, None]).round_()
        self.row_sums = weight.sum(1) * self.steps
        self.packed = torch.ops.onednn.qlinear_prepack(weight.to(torch.int8), None)
        self.zero_points = torch.zeros(len(weight), dtype=torch.int64)

    def linear(self, values: Tensor) -> Tensor:
        # Despite its name, this is a general kernel: each row as bytes, then its step and lowest value.
        rows = torch.ops.quantized.embedding_bag_byte_prepack(torch.addcmul(self.shift, values, self.factor))
        step, lowest = rows[:, -8:].contiguous().view(torch.float32).split(1, 1)
        inputs, weights = (rows[:, :-8], 1.0, 0), (self.packed, self.steps, self.zero_points)
        product = torch.ops.onednn.qlinear_pointwise(
            *inputs, *weights, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(self.bias, product, step, out=product).addcmul_(lowest, self.row_sums)
