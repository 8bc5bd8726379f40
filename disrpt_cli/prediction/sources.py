"""The files to predict, from the files and folders that a command names."""

import logging
from collections.abc import Sequence
from pathlib import Path

from disrpt_cli.errors import DisrptError, FileError
from disrpt_cli.formats.corpora import Corpus, corpus_task, data_files, data_folder, find_corpora, name_parts
from disrpt_cli.formats.tokens import read_tokens
from disrpt_cli.models.spec import Spec
from disrpt_cli.outputs import Source

log = logging.getLogger(__name__)


def find_sources(inputs: Sequence[str], spec: Spec, *, partition: str, globs: Sequence[str]) -> list[Source]:
    sources = []
    for name in inputs:
        path = Path(name)
        if name == "sample" or path.is_dir():
            sources += _folder_sources(name, spec, partition, globs)
        else:
            sources.append(Source(path, Path(path.name)))
    return sources


def _folder_sources(data: str, spec: Spec, partition: str, globs: Sequence[str]) -> list[Source]:
    folder = data_folder(data)
    files = data_files(folder)
    if globs or any(name_parts(path).partition for path in files):
        corpora = find_corpora(data, globs)
        found = [
            Source(path, Path(corpus.name, path.name), named=False)
            for corpus in corpora
            for path in _corpus_files(corpus, spec, partition)
        ]
        if not found:
            other = "dev" if partition == "test" else "test"
            advice = (
                f"; add --partition {other}" if any(_corpus_files(c, spec, other) for c in corpora) else ""
            )
            raise DisrptError(f"{folder} has no {partition} file for a {spec.task} model{advice}")
        if loose := [path for path in files if not name_parts(path).partition]:
            log.info(
                "%d files of no partition, such as %s, are predicted only if named", len(loose), loose[0]
            )
        return found
    mine = [path for path in files if (name_parts(path).kind == "rels") == (spec.task == "rel")]
    if not mine:
        raise FileError(folder, f"holds no file that a {spec.task} model reads.")
    return [Source(path, path.relative_to(folder), named=False) for path in mine]


def _corpus_files(corpus: Corpus, spec: Spec, partition: str) -> list[Path]:
    """The partition's files for the model's task, on the tracks that it was trained for."""
    kinds = ["rels"] if spec.task == "rel" else ["conllu", "tok"]
    present = {kind: corpus.files[partition, kind] for kind in kinds if (partition, kind) in corpus.files}
    if not present or (spec.task != "rel" and _task_of(corpus, partition) not in (None, spec.task)):
        return []
    own = {"treebanked": "conllu", "plain": "tok"}.get(spec.settings.track)
    return [present[own]] if own in present else list(present.values())


def _task_of(corpus: Corpus, partition: str) -> str | None:
    def labels_of(path: Path) -> str | None:
        try:
            return read_tokens(path).task
        except FileError:
            return None  # If this file is one to predict, its fault is reported then.

    return corpus_task(corpus, dict.fromkeys((partition, "dev", "train", "test")), labels_of)
