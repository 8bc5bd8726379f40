"""Finding training documents whose text is in a dev set, under any id and with small differences."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from disrpt_cli.inputs.datasets import Dataset
from disrpt_cli.inputs.items import Item, Passage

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
            found[entry.document].update(_shingles(entry.item))
    return found


def _shingles(item: Item) -> Iterator[int]:
    parts = [item.forms] if isinstance(item, Passage) else [item.first.words, item.second.words]
    texts = tuple(tuple(word.casefold() for word in words if word[:1].isalnum()) for words in parts)
    for text in filter(None, texts):
        if len(text) < SHINGLE_WORDS:
            # A short unit, such as "he said", recurs in unrelated texts, so it counts only with its partner.
            yield hash(texts)
        else:
            yield from map(hash, zip(*(text[shift:] for shift in range(SHINGLE_WORDS)), strict=False))
