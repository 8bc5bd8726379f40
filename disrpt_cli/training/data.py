"""What a run trains on and is scored on, and what it leaves out."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

from disrpt_cli.errors import DisrptError, near_matches
from disrpt_cli.formats.corpora import Corpus, Task, corpus_task, matches
from disrpt_cli.formats.labels import LabelMap, read_label_map
from disrpt_cli.formats.tokens import TokenFile, read_tokens
from disrpt_cli.inputs.datasets import Dataset, Entry, read_dataset, word_dataset
from disrpt_cli.settings import Device, Settings
from disrpt_cli.training.overlap import DevTexts

log = logging.getLogger(__name__)

HELD_OUT_SHARE = 0.1


@dataclass(frozen=True)
class DevSet:
    dataset: Dataset
    is_whole_file: bool  # whether its predictions can be written out as its file

    @property
    def scored(self) -> list[bool]:
        return [is_annotated(self.dataset.task, entry) for entry in self.dataset.entries]


@dataclass
class CorpusData:
    name: str
    train: Dataset | None = None
    dev: list[DevSet] = field(default_factory=list)  # one for each track
    left_out: Counter[str] = field(default_factory=Counter)  # training documents or pairs, by reason


def read_corpora(
    task: Task, corpora: Sequence[Corpus], settings: Settings, device: Device
) -> list[CorpusData]:
    """The corpora that have something to train on or to score for `task`. No test file is opened."""
    for glob in (*settings.train_on, *settings.hold_out):
        if not any(matches(corpus.name, [glob]) for corpus in corpora):
            raise DisrptError(f"no corpus matches {glob!r}.{near_matches(glob, (c.name for c in corpora))}")
    label_map = read_label_map(settings.label_map) if settings.label_map and task == "rel" else None
    found = [_read_corpus(_Files(task, corpus, settings, label_map, device)) for corpus in corpora]
    if settings.drop_dev_overlap:
        texts = DevTexts(dev.dataset for corpus in found for dev in corpus.dev[:1])
        for corpus in found:
            _leave_out_overlap(corpus, texts)
    for corpus in found:
        for reason, count in corpus.left_out.items():
            log.info("%s: left out %d training %s", corpus.name, count, reason)
    return [corpus for corpus in found if corpus.train or corpus.dev or corpus.left_out]


def check_trainable(task: Task, corpora: Sequence[CorpusData], data: str) -> None:
    trained = [corpus for corpus in corpora if corpus.train]
    if not trained:
        why = ": all of it was left out" if any(corpus.left_out for corpus in corpora) else ""
        raise DisrptError(f"the corpora chosen in {data} have no {task} training data{why}")
    if not any(corpus.dev for corpus in trained):
        raise DisrptError(
            f"{data} has nothing to choose a model on: add a dev file or a second training document"
        )


def is_trained(name: str, settings: Settings) -> bool:
    return matches(name, settings.train_on or ["*"]) and not matches(name, settings.hold_out)


def is_annotated(task: Task, entry: Entry) -> bool:
    """Every document has a segment and every pair a label, but a document may have no connective."""
    return "B" in entry.gold if task == "seg" else any(entry.gold)


def _read_corpus(files: "_Files") -> CorpusData:
    task, corpus, settings = files.task, files.corpus, files.settings
    data = CorpusData(corpus.name)
    if not files.has_task():
        return data
    for dataset in files.tracks("dev"):
        if dataset.wholly_masked:
            log.info("%s is masked, so it is not scored", dataset.file.path.name)
        elif not files.is_labelled(dataset):
            log.info("%s has no %s labels, so it is not scored", dataset.file.path.name, task)
        else:
            path = corpus.files.get(("dev", "tok")) if dataset.track == "plain" else dataset.file.path
            data.dev.append(DevSet(dataset, is_whole_file=path == dataset.file.path))
    if not is_trained(corpus.name, settings) and data.dev:
        return data
    data.train = next(files.tracks("train"), None)
    _leave_out(data, "that are masked", lambda entry: entry.masked)
    is_labelled = data.train is not None and files.is_labelled(data.train)
    _leave_out(data, "with no label", lambda entry: not (is_labelled and is_annotated(task, entry)))
    if data.train and not data.dev:
        _hold_out(data, files)
    if not is_trained(corpus.name, settings):
        data.train = None
    return data


def _leave_out(data: CorpusData, reason: str, is_left_out: Callable[[Entry], bool]) -> None:
    if data.train is None:
        return
    kept = [entry for entry in data.train.entries if not is_left_out(entry)]
    if count := len(data.train.entries) - len(kept):
        data.left_out[f"{'pairs' if data.train.task == 'rel' else 'documents'} {reason}"] += count
    data.train = data.train.only(kept) if kept else None


def _leave_out_overlap(data: CorpusData, texts: DevTexts) -> None:
    shared = texts.documents_in(data.train) if data.train else set()
    _leave_out(data, "whose text is in a dev set", lambda entry: entry.document in shared)


def _hold_out(data: CorpusData, files: "_Files") -> None:
    """The seed is the corpus's name, so that every run, and every stage of a plan, holds out the same."""
    assert data.train is not None
    names = {entry.document for entry in data.train.entries}
    if len(names) < 2:
        log.info("%s has no dev file and one training document, so it is not scored", data.name)
        return
    shuffled = sorted(names, key=lambda name: sha256(f"{data.name}/{name}".encode()).digest())
    held = set(shuffled[: max(1, round(HELD_OUT_SHARE * len(names)))])
    for dataset in files.tracks("train"):
        if entries := [entry for entry in dataset.entries if entry.document in held]:
            data.dev.append(DevSet(dataset.only(entries), is_whole_file=False))
    data.train = data.train.only([entry for entry in data.train.entries if entry.document not in held])
    log.info(
        "%s has no dev set, so %d of its %d documents are held out as one", data.name, len(held), len(names)
    )


@dataclass
class _Files:
    """A corpus's train and dev files, each read at most once."""

    task: Task
    corpus: Corpus
    settings: Settings
    label_map: LabelMap | None
    device: Device
    _read: dict[Path, TokenFile] = field(default_factory=dict)

    def has_task(self) -> bool:
        if self.task == "rel":
            return True
        return corpus_task(self.corpus, ("dev", "train"), lambda path: self._tokens(path).task) == self.task

    def is_labelled(self, dataset: Dataset) -> bool:
        if isinstance(dataset.file, TokenFile):
            return dataset.file.task == self.task and any("B" in entry.gold for entry in dataset.entries)
        return any(is_annotated(self.task, entry) for entry in dataset.entries)

    def tracks(self, partition: str) -> Iterator[Dataset]:
        """The partition on each track that the run is for. The first is the one to train on."""
        name, files, track = self.corpus.name, self.corpus.files, self.settings.track
        if self.task == "rel":
            if path := files.get((partition, "rels")):
                yield read_dataset(path, name, self.task, self.settings, self.label_map)
            return
        conllu, tok = files.get((partition, "conllu")), files.get((partition, "tok"))
        if conllu and track != "plain":
            yield word_dataset(self._tokens(conllu), name, self.task, self.settings, device=self.device)
        if track != "treebanked" and (path := tok or conllu):
            yield word_dataset(
                self._tokens(path), name, self.task, self.settings, device=self.device, plain=True
            )
        elif tok and not conllu:
            log.info("%s has no .conllu beside it, so the treebanked track leaves it out", tok.name)

    def _tokens(self, path: Path) -> TokenFile:
        assert self.task != "rel"
        if path not in self._read:
            self._read[path] = read_tokens(path, self.task)
        return self._read[path]
