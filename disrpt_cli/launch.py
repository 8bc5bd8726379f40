"""This process's place among those that `torchrun` started."""

import os


def launched_ranks() -> int:
    return int(os.environ.get("WORLD_SIZE", "1")) if "RANK" in os.environ else 1


def own_rank() -> int:
    return int(os.environ["RANK"]) if launched_ranks() > 1 else 0
