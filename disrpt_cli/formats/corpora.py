"""Finding corpora by their files' names: LANGUAGE.FRAMEWORK.NAME_PARTITION.KIND."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from disrpt_cli.errors import DisrptError, FileError, near_matches
from disrpt_cli.formats.folders import files_below
from disrpt_cli.formats.misc import WordTask

log = logging.getLogger(__name__)

Task = Literal["seg", "conn", "rel"]

TASKS: tuple[Task, ...] = get_args(Task)
PARTITIONS = ("train", "dev", "test")
KINDS = {".conllu": "conllu", ".conll": "conllu", ".tok": "tok", ".rels": "rels"}
SAMPLE = Path(__file__).parents[1] / "sample"

_FRAMEWORK_TASKS: dict[str | None, WordTask] = {
    "rst": "seg",
    "erst": "seg",
    "sdrt": "seg",
    "dep": "seg",
    "pdtb": "conn",
    "iso": "conn",
}
_STEM = re.compile(r"(?:(.+)[_.-])?(train|dev|test)", re.IGNORECASE)
_CORPUS_NAME = re.compile(r"([a-z]{3})\.([a-z0-9]+)\..+")


@dataclass(frozen=True)
class Corpus:
    name: str
    # By partition and kind. Only a corpus that is kept as a file for each document has several.
    files: Mapping[tuple[str, str], Sequence[Path]]

    def paths(self, partition: str, kind: str) -> Sequence[Path]:
        return self.files.get((partition, kind), ())


class FileName(NamedTuple):
    corpus: str
    partition: str | None
    kind: str | None  # conllu, tok or rels


def name_parts(path: Path | str) -> FileName:
    """What a file's name says. A bare `train.conllu` belongs to the corpus that its folder names."""
    path = Path(path)
    kind = KINDS.get(path.suffix.lower())
    if found := _STEM.fullmatch(path.stem):
        # Not resolve(), which would take the name of the folder that a link leads to.
        corpus = found[1] or Path(os.path.abspath(path)).parent.name  # noqa: PTH100
        return FileName(corpus, found[2].lower(), kind)
    return FileName(path.stem, None, kind)


def language(corpus_name: str) -> str | None:
    """The ISO 639-3 code in a name such as eng.rst.gum."""
    return found[1] if (found := _CORPUS_NAME.fullmatch(corpus_name.lower())) else None


def framework(corpus_name: str) -> str | None:
    return found[2] if (found := _CORPUS_NAME.fullmatch(corpus_name.lower())) else None


def framework_task(corpus_name: str) -> WordTask | None:
    """The usual task of the corpus's framework. Its labels, where it has any, are the better guide."""
    return _FRAMEWORK_TASKS.get(framework(corpus_name))


def corpus_task(
    corpus: Corpus, partitions: Iterable[str], labels_of: Callable[[Path], str | None]
) -> str | None:
    """seg or conn: the task of the first file with labels, and only failing that of the framework."""
    keys = [(partition, kind) for partition in partitions for kind in ("tok", "conllu")]
    tasks = (labels_of(path) for key in keys for path in corpus.paths(*key))
    return next(filter(None, tasks), framework_task(corpus.name))


def matches(corpus_name: str, globs: Iterable[str]) -> bool:
    return any(fnmatchcase(corpus_name.lower(), glob.lower()) for glob in globs)


def spelled_as(corpus_name: str, known: Iterable[str]) -> str:
    """A corpus's name in the letter case that `known` gives it, if it is there."""
    return next((name for name in known if name.lower() == corpus_name.lower()), corpus_name)


def data_folder(data: Path | str) -> Path:
    """The folder that `--data` means. The word `sample` is the packaged corpus, and `./sample` a folder."""
    folder = SAMPLE if str(data) == "sample" else Path(data)
    if not folder.is_dir():
        raise FileError(folder, "expected a folder of corpora." if folder.exists() else "no such folder.")
    return folder


def data_files(folder: Path) -> list[Path]:
    """The DISRPT files in a folder and in its own folders; in a release's root, those under data/."""
    if (folder / "data").is_dir() and (released := _files_within(folder / "data")):
        return sorted(released + _files_in(folder))
    return _files_within(folder)


def find_corpora(data: Path | str, globs: Sequence[str] = ()) -> list[Corpus]:
    """The corpora whose names match any of the globs, or all of them, sorted. No file is opened."""
    folder = data_folder(data)
    paths = _by_corpus(data_files(folder))
    if not paths:
        raise FileError(folder, "holds no corpus: expected files such as NAME_train.conllu or NAME_dev.rels.")
    for glob in globs:
        if not any(matches(name, [glob]) for name in paths):
            raise DisrptError(f"No corpus in {folder} matches {glob!r}.{_suggestion(glob, list(paths))}")
    chosen = [name for name in sorted(paths) if not globs or matches(name, globs)]
    return [_corpus(name, paths[name]) for name in chosen]


def deep_files(folder: Path, *, leave_out: Path | None = None) -> list[Path]:
    """The DISRPT files at any depth, but for runs' predictions."""
    names = files_below(folder, KINDS, leave_out=leave_out)
    return [folder / name for name in names if "predictions" not in name.split("/")]


def say_unread(folder: Path, read: Iterable[Path], *, leave_out: Path | None = None) -> None:
    known = set(read)
    # This is only advice, so a folder that cannot be listed stops nothing.
    with suppress(OSError):
        if unread := [path for path in deep_files(folder, leave_out=leave_out) if path not in known]:
            message = (
                "%d file(s) are not read, such as %s. A corpus's files end in _train, _dev or _test, "
                "and lie at most one folder down, or under data/ if there is one"
            )
            log.warning(message, len(unread), unread[0])


def files_beside(rels: Path) -> list[Path]:
    """The `.conllu` and then the `.tok` that hold the documents of a `.rels` file."""
    suffixes = [suffix for suffix, kind in KINDS.items() if kind != "rels"]
    found = [path for suffix in suffixes if (path := rels.with_suffix(suffix)).is_file()]
    if found or not rels.is_file():
        return found
    names = _by_lower_case(rels.parent.resolve(), rels.parent.stat().st_mtime_ns)
    return [rels.with_name(name) for suffix in suffixes if (name := names.get(rels.stem.lower() + suffix))]


@lru_cache(maxsize=1)
def _by_lower_case(folder: Path, _modified: int) -> dict[str, str]:
    """Cached, so that a folder of many files is not listed for each."""
    return {path.name.lower(): path.name for path in _files_in(folder)}


def part_name(path: Path) -> str:
    """Unique among the files of a folder and of its own folders."""
    return f"{path.parent.resolve().name}/{path.name}"


def _by_corpus(files: Iterable[Path]) -> dict[str, list[Path]]:
    """Names that differ only in letter case are one corpus, for which lower case is preferred."""
    groups = defaultdict(list)
    for path in files:
        if (name := name_parts(path)).partition:
            groups[name.corpus.lower()].append(path)
    return {max(name_parts(path).corpus for path in group): group for group in groups.values()}


def _files_in(folder: Path) -> list[Path]:
    # Hidden files include the `._NAME` companions that macOS adds to archives.
    visible = (path for path in folder.iterdir() if not path.name.startswith("."))
    return [path for path in visible if path.suffix.lower() in KINDS and not path.is_dir()]


def _files_within(folder: Path) -> list[Path]:
    inner = [path for path in folder.iterdir() if not path.name.startswith(".") and path.is_dir()]
    return sorted(path for each in (folder, *inner) for path in _files_in(each))


def _suggestion(glob: str, names: list[str]) -> str:
    if containing := sorted(name for name in names if glob.lower() in name.lower()):
        return f" Did you mean {' or '.join(containing[:3])}?"
    return near_matches(glob, names)


def _corpus(name: str, paths: list[Path]) -> Corpus:
    files: dict[tuple[str, str], list[Path]] = {}
    for path in paths:
        _, partition, kind = name_parts(path)
        assert partition and kind
        if (first := files.setdefault((partition, kind), [path])[0]) != path:
            raise FileError(path, f"{name} has a second {partition} {kind} file, {first}. Keep one of them.")
    return Corpus(name, files)
