"""Examples, the model inputs of every task, and the interface of what makes them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]


@dataclass(slots=True)
class Example:
    """One sequence of subwords. It makes one decision for a pair, or one for each word of a window."""

    ids: Ints  # [subwords]
    hints: Ints  # [subwords, slots]: what is known of each subword, as hint ids
    features: Ints  # [slots]: what is known of the whole example, as hint ids
    reads: Ints  # [decisions, parts, 2]: the ranges of subwords whose means the head joins
    first: int = 0  # the place of the first decision among those of its item
    words: Sequence[str] = ()  # the word of each decision, in a window
    truncated: bool = False


class Reader(Protocol):
    """Turns one task's items into examples, in two steps so that the costly one is done once."""

    parts: int

    def encode(self, items: Sequence[Any]) -> list[Any]:
        """Tokenise the items and look up their hints."""

    def examples(self, encoded: Any, random: Random | None = None) -> list[Example]:
        """Examples that make each of an item's decisions once. `random` varies them, for training."""


class Hints:
    """Numbers the facts that a model has embeddings for, such as `upos=VERB`. An unknown one is 0."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self.ids = {name: number for number, name in enumerate(names, start=1)}
        self.growing = False

    def __len__(self) -> int:
        return len(self.ids) + 1

    def __call__(self, name: str) -> int:
        if self.growing:
            return self.ids.setdefault(name, len(self.ids) + 1)
        return self.ids.get(name, 0)


def ints(values: Any) -> Ints:
    return np.array(values, dtype=np.int64)
