"""Finding training documents whose text is in a dev set, under any id and with small differences."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from disrpt_cli.inputs.datasets import Dataset
from disrpt_cli.inputs.items import Passage

SHINGLE_WORDS = 6


class DevTexts:
    """Two documents are one text if they share half of the shorter one's runs of words."""

    def __init__(self, datasets: Iterable[Dataset]) -> None:
        self._sizes: list[int] = []
        self._owners: dict[int, list[int]] = defaultdict(list)
        for dataset in datasets:
            for shingles in _document_shingles(dataset).values():
                for shingle in shingles:
                    self._owners[shingle].append(len(self._sizes))
                self._sizes.append(len(shingles))

    def documents_in(self, dataset: Dataset) -> set[str]:
        return {name for name, shingles in _document_shingles(dataset).items() if self._has(shingles)}

    def _has(self, shingles: set[int]) -> bool:
        shared = Counter(owner for shingle in shingles for owner in self._owners.get(shingle, ()))
        return any(2 * count >= min(len(shingles), self._sizes[owner]) for owner, count in shared.items())


def _document_shingles(dataset: Dataset) -> dict[str, set[int]]:
    found: dict[str, set[int]] = defaultdict(set)
    for entry in dataset.entries:
        if not entry.masked:
            item = entry.item
            for words in [item.forms] if isinstance(item, Passage) else [item.first.words, item.second.words]:
                found[entry.document].update(_shingles(words))
    return found


def _shingles(words: Sequence[str]) -> Iterable[int]:
    kept = [word.casefold() for word in words if word[:1].isalnum()]
    if len(kept) < SHINGLE_WORDS:
        return [hash(tuple(kept))] if kept else []
    return map(hash, zip(*(kept[shift:] for shift in range(SHINGLE_WORDS)), strict=False))
