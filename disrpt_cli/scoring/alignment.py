"""What aligning words and aligning rows share: order, and the checks that two files hold one text."""

import logging
from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path

from disrpt_cli.errors import FileError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Place:
    """A word or a row, to name in a message."""

    path: Path
    line: int
    content: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line} has {self.content}"


def matching_order(gold: Sequence[Hashable], predicted: Sequence[Hashable]) -> list[int] | None:
    """For each gold key, its index among the predicted, repeats in turn; None if the keys differ."""
    if Counter(gold) != Counter(predicted):
        return None
    indices: dict[Hashable, deque[int]] = defaultdict(deque)
    for index, key in enumerate(predicted):
        indices[key].append(index)
    return [indices[key].popleft() for key in gold]


def is_other_text(differing: int, size: int, tolerated: int = 3) -> bool:
    """Whether so many words or rows differ that a score by position would mean nothing."""
    return 2 * differing > size or (differing > tolerated and 4 * differing > size)


def count_error(
    pred: Path, sizes: tuple[int, int], noun: str, ours: Place | None, gold: Place | None
) -> FileError:
    """For files of different sizes, predicted first, which part at these places: None is a file's end."""
    counts = f"has {sizes[0]:,} {noun}, but the gold has {sizes[1]:,}."
    if ours is None:
        return FileError(pred, f"{counts} It is cut short: it ends where {gold}.")
    there = gold or "the gold has ended"
    return FileError(pred, f"{counts} They part here: it has {ours.content} where {there}.", ours.line)


def other_text_error(differing: int, size: int, noun: str, ours: Place, gold: Place) -> FileError:
    cause = (
        f"not the gold's text: {differing:,} of {size:,} {noun} differ, first {ours.content} where {gold}. "
        "Is it a prediction for another corpus, partition or edition?"
    )
    return FileError(ours.path, cause, ours.line)


def masked_prediction_error(ours: Place, document: str, gold: Path) -> FileError:
    cause = f"document {document} is masked here, but restored in {gold}. Predict on the restored text."
    return FileError(ours.path, cause, ours.line)


def warn_of_differences(differing: int, size: int, noun: str, ours: Place, gold: Place) -> None:
    message = "%s:%d: %d of %d %s differ from the gold's, first %s where %s. They are scored by position."
    log.warning(message, ours.path, ours.line, differing, size, noun, ours.content, gold)


def warn_of_masked_gold(gold: Path, documents: int) -> None:
    message = "%s: only the gold is masked, in %d document(s), so their text cannot be compared."
    log.warning(message, gold, documents)
