"""One update of the weights, on however many devices and in however many parts."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import nullcontext

import numpy as np
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from torch import Tensor

from disrpt_cli.inputs.batches import share_out
from disrpt_cli.models.batch import collate
from disrpt_cli.models.hardware import choose_device, choose_precision
from disrpt_cli.models.network import Network
from disrpt_cli.settings import Device, Settings
from disrpt_cli.training.epochs import Lesson, subwords_in


def rate_factor(settings: Settings, fraction: float) -> float:
    """The share of the peak learning rate, when `fraction` of the run is done."""
    if fraction < settings.warmup:
        return fraction / settings.warmup
    return 1.0 if settings.schedule == "constant" else (1 - fraction) / (1 - settings.warmup)


class Updater:
    def __init__(self, network: Network, device: Device) -> None:
        self.network, self.settings = network, network.settings
        options = DistributedDataParallelKwargs(broadcast_buffers=False, gradient_as_bucket_view=True)
        # The network casts for itself, as it must in prediction too.
        self.accelerator = Accelerator(
            cpu=choose_device(device).type == "cpu", mixed_precision="no", kwargs_handlers=[options]
        )
        self.device = self.accelerator.device
        network.place(self.device, choose_precision(self.settings.precision, self.device))
        self._wrapped = self.accelerator.prepare(network)
        self._weights = list(network.trained_weights().values())
        self.optimizer = torch.optim.AdamW(self._groups(), betas=(0.9, 0.98), eps=1e-6, fused=True)

    def update(self, lessons: Sequence[Lesson], step: int, fraction: float) -> Tensor:
        """Learn from one batch, which every rank is given whole. Returns this rank's part of the loss."""
        ranks, rank = self.accelerator.num_processes, self.accelerator.process_index
        torch.manual_seed((self.settings.seed * 1_000_003 + step) * ranks + rank)
        if not self.network.training:
            self.network.train()
        decisions = sum(len(lesson.targets) for lesson in lessons)
        mine = share_out(lessons, subwords_in, ranks)[rank]
        # A rank with no share must still join the exchange of gradients, so it runs one lesson at weight 0.
        parts = [
            part for part in share_out(mine or lessons[:1], subwords_in, self.settings.accumulation) if part
        ]
        total = torch.zeros((), device=self.device)
        for part in parts:
            with nullcontext() if part is parts[-1] else self.accelerator.no_sync(self._wrapped):
                targets = np.concatenate([lesson.targets for lesson in part])
                batch = collate([lesson.example for lesson in part], self.device, targets)
                loss = self._wrapped(batch) * (bool(mine) / decisions)
                self.accelerator.backward(
                    loss * ranks
                )  # DDP averages over the ranks, where we want their sum.
            total += loss.detach()
        self._step(rate_factor(self.settings, fraction))
        return total

    def _step(self, factor: float) -> None:
        if self.settings.max_grad_norm is not None:
            torch.nn.utils.clip_grad_norm_(self._weights, self.settings.max_grad_norm, foreach=True)
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak_rate"] * factor
        self.optimizer.step()
        self.optimizer.zero_grad()

    def _groups(self) -> list[dict[str, object]]:
        rates, groups = self.network.learning_rates(), defaultdict(list)
        for name, weight in self.network.trained_weights().items():
            groups[rates[name], self.settings.weight_decay if weight.ndim > 1 else 0.0].append(weight)
        return [
            {"params": ws, "peak_rate": rate, "weight_decay": decay} for (rate, decay), ws in groups.items()
        ]
