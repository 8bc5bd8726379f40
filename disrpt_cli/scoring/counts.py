"""Scores as counts that add up, by the official scorer's rules. Ratios are derived last."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate

from disrpt_cli.formats.corpora import Task

# The first and last word of a segment start or a connective, counted from 0 in its document.
Mark = tuple[int, int]
Labels = Sequence[Sequence[str]]  # one list for each document


@dataclass(frozen=True)
class Counts:
    correct: int = 0
    gold: int = 0
    predicted: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(self.correct + other.correct, self.gold + other.gold, self.predicted + other.predicted)

    @property
    def precision(self) -> float:
        return self.correct / self.predicted if self.predicted else 0.0

    @property
    def recall(self) -> float:
        return self.correct / self.gold if self.gold else 0.0

    @property
    def f1(self) -> float:
        # From the two floats, so that the last digit is the official scorer's.
        return 2 * (self.precision * self.recall) / (self.precision + self.recall) if self.correct else 0.0

    def score(self, task: Task) -> float:
        """The task's official measure. Every pair has one prediction, so its accuracy is its recall."""
        return self.recall if task == "rel" else self.f1


def total(counts: Iterable[Counts]) -> Counts:
    return sum(counts, Counts())


def metric(task: Task) -> str:
    return "accuracy" if task == "rel" else "F1"


def score_labels(task: Task, gold: Labels, predicted: Labels) -> float:
    """F1 for seg and conn, accuracy for rel, as a fraction, from each document's labels."""
    if list(map(len, gold)) != list(map(len, predicted)):
        raise ValueError("gold and predicted labels differ in number")
    if task == "rel":
        return total(map(count_labels, gold, predicted)).score(task)
    return total(map(count_marks, find_marks(task, gold), find_marks(task, predicted))).score(task)


def count_labels(gold: Sequence[str], predicted: Sequence[str]) -> Counts:
    return Counts(sum(a == b for a, b in zip(gold, predicted, strict=True)), len(gold), len(predicted))


def count_marks(gold: Sequence[Mark], predicted: Sequence[Mark]) -> Counts:
    return Counts(len(set(gold).intersection(predicted)), len(gold), len(predicted))


def count_by_label(gold: Sequence[str], predicted: Sequence[str]) -> dict[str, Counts]:
    """The counts of every label that either side uses, in alphabetical order."""
    in_gold, in_predicted = Counter(gold), Counter(predicted)
    correct = Counter(a for a, b in zip(gold, predicted, strict=True) if a == b)
    names = sorted(in_gold | in_predicted)
    return {name: Counts(correct[name], in_gold[name], in_predicted[name]) for name in names}


def find_marks(task: Task, labels: Labels) -> list[list[Mark]]:
    """Each document's segment starts or connectives.

    The official scorer reads a file as one run of words. So a connective may end past its document, and
    the orphan rule of `connectives` may put its last word before its first.
    """
    run = "".join(map("".join, labels))
    found = connectives(run) if task == "conn" else [(b.start(), b.start()) for b in re.finditer("B", run)]
    offsets = list(accumulate(map(len, labels), initial=0))
    marks: list[list[Mark]] = [[] for _ in labels]
    for first, last in found:
        index = bisect_right(offsets, first) - 1
        marks[index].append((first - offsets[index], last - offsets[index]))
    return marks


def connectives(run: str) -> list[Mark]:
    """The connectives in a string of B, I and O.

    An orphan I, one that continues nothing, is no connective. But the official scorer remembers it as
    an end, and gives that end to the next connective if that has one word, which then cannot match.
    """
    marks, stale_end = [], None
    for found in re.finditer("[BI]I*", run):
        first, last = found.start(), found.end() - 1
        if run[first] == "I":
            stale_end = last
        else:
            marks.append((first, last if last > first or stale_end is None else stale_end))
            stale_end = None
    return marks


def orphans(run: str) -> list[int]:
    """Where a stretch of I has no B before it."""
    return [found.start() for found in re.finditer("[BI]I*", run) if found[0][0] == "I"]
