"""From log-probabilities [decisions, labels] to labels that are valid for the task."""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.float32]

WORD_LABELS = {"seg": ["O", "B"], "conn": ["O", "B", "I"]}
_OUTSIDE, _INSIDE = 0, 2


def decode_segments(scores: Scores) -> list[str]:
    """A document's first word always starts a unit."""
    return ["B" if index == 0 or starts else "O" for index, starts in enumerate(scores.argmax(1).tolist())]


def decode_connectives(scores: Scores) -> list[str]:
    """The likeliest labels in which every I follows a B or an I."""
    path = scores.argmax(1)
    if np.any((path == _INSIDE) & (np.append(_OUTSIDE, path[:-1]) == _OUTSIDE)):
        path = np.array(_best_valid_path(scores.tolist()))
    return [WORD_LABELS["conn"][label] for label in path.tolist()]


def decode_relation(scores: Scores, labels: Sequence[str], allowed: Collection[str]) -> list[str]:
    ranked = (labels[index] for index in np.argsort(-scores[0], kind="stable"))
    return [next(label for label in ranked if label in allowed)]


def _best_valid_path(scores: list[list[float]]) -> list[int]:
    totals = [0.0, -np.inf, -np.inf]  # as if an O came before the document
    before = []
    for outside, begin, inside in scores:
        best, best_open = totals.index(max(totals)), 1 if totals[1] >= totals[2] else 2
        before.append((best, best, best_open))
        totals = [totals[best] + outside, totals[best] + begin, totals[best_open] + inside]
    path = [totals.index(max(totals))]
    for choices in reversed(before[1:]):
        path.append(choices[path[-1]])
    return path[::-1]
