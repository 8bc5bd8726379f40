"""The paired bootstrap over documents. A document is three counts, so resampling is only summing again."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from disrpt_cli.scoring.results import FileScore

RESAMPLES = 10_000
SEED = 1
ALPHA = 0.05
# Documents drawn at a time, which bounds the memory whatever the size of the corpus.
_DRAWS = 2**18


@dataclass(frozen=True)
class Comparison:
    """A system's score less the leader's."""

    difference: float
    interval: tuple[float, float]
    p_value: float

    @property
    def is_significant(self) -> bool:
        return self.p_value < ALPHA


def resample(scores: Sequence[FileScore], seed: int = SEED) -> np.ndarray:
    """The scores of predictions for one gold file on the same resamples: (predictions, RESAMPLES)."""
    task, size = scores[0].task, len(scores[0].documents)
    counts = np.array(
        [[(d.counts.correct, d.counts.gold, d.counts.predicted) for d in s.documents] for s in scores]
    )
    hits, attempts = counts[..., 0], counts[..., 1]
    if task != "rel":
        hits, attempts = 2 * hits, attempts + counts[..., 2]
    parts = np.concatenate([hits, attempts]).astype(float)
    # Each corpus has draws of its own, so that adding another changes nothing in its row.
    generator = np.random.default_rng([seed, *map(ord, scores[0].corpus)])
    step = max(_DRAWS // size, 1)
    sums = [parts @ _weights(generator, min(step, RESAMPLES - n), size).T for n in range(0, RESAMPLES, step)]
    hits, attempts = np.split(np.concatenate(sums, axis=1), 2)
    return hits / np.maximum(attempts, 1)


def interval(resampled: np.ndarray) -> tuple[float, float]:
    """The 95% percentile interval."""
    low, high = np.quantile(resampled, [ALPHA / 2, 1 - ALPHA / 2])
    return float(low), float(high)


def compare(difference: float, resampled: np.ndarray, documents: int) -> Comparison:
    """Two-sided: twice the share of resampled differences that lie on the rarer side of 0, or on it."""
    # Means over runs that are equal may differ in their last bit.
    resampled = resampled.round(12)
    rarer = min(np.count_nonzero(resampled <= 0), np.count_nonzero(resampled >= 0))
    # Three documents that all favour one system do so in every resample, but also by chance one time in four.
    by_chance = 0.5 ** (documents - 1)
    p_value = max(2 * (rarer + 1) / (len(resampled) + 1), by_chance)
    return Comparison(difference, interval(resampled), min(float(p_value), 1.0))


def _weights(generator: np.random.Generator, resamples: int, size: int) -> np.ndarray:
    """How often each resample holds each document: (resamples, size)."""
    drawn = generator.integers(size, size=(resamples, size))
    drawn += size * np.arange(resamples)[:, None]
    return np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(float)
