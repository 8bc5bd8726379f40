"""The processes that `torchrun` starts for one run. Alone, this imports no torch."""

import os
from collections.abc import Callable
from typing import Any, TypeVar

from disrpt_cli.errors import DisrptError
from disrpt_cli.settings import Device

T = TypeVar("T")


class Ranks:
    def __init__(self, device: Device) -> None:
        self.size = int(os.environ.get("WORLD_SIZE", "1")) if "RANK" in os.environ else 1
        self.rank = int(os.environ["RANK"]) if self.size > 1 else 0
        if self.size > 1:
            from accelerate import PartialState

            from disrpt_cli.models.hardware import choose_device

            joined = PartialState(cpu=choose_device(device).type == "cpu").num_processes
            if joined != self.size:
                raise DisrptError(f"only {joined} of {self.size} processes joined: start them with torchrun")

    def gather(self, value: T) -> list[T]:
        """Every rank's value, on every rank."""
        if self.size == 1:
            return [value]
        import torch.distributed

        values: list[Any] = [None] * self.size
        torch.distributed.all_gather_object(values, value)
        return values

    def each(self, work: Callable[[], T]) -> list[T]:
        """Every rank's result. If any rank fails, all raise its error, so that none waits for ever."""
        if self.size == 1:
            return [work()]
        result, failure = None, None
        try:
            result = work()
        except (DisrptError, OSError) as error:
            failure = error
        outcomes: list[tuple[Any, Exception | None]] = self.gather((result, failure))
        for _, failed in outcomes:
            if failed is not None:
                raise failed
        return [value for value, _ in outcomes]

    def lead(self, work: Callable[[], T]) -> T:
        """Do `work` on the first rank alone, and give all its result."""
        return self.each(work if self.rank == 0 else lambda: None)[0]  # type: ignore[return-value,arg-type]

    def leave(self) -> None:
        if self.size > 1:
            import torch.distributed

            torch.distributed.destroy_process_group()
