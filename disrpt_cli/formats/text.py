"""Raw text: finding its files, and reading them so that offsets count the file's own characters."""

import os
import sys
from pathlib import Path

from disrpt_cli.errors import FileError
from disrpt_cli.formats.files import BOM, MAX_FILE_BYTES, decode, read_text

STDIN = Path("<stdin>")


def is_text_name(name: str) -> bool:
    return name.lower().endswith(".txt")


def read_raw_text(path: Path) -> str:
    """The text less its BOM, with its line ends untouched."""
    if path is not STDIN:
        return read_text(path).removeprefix(BOM)
    if sys.stdin is None:
        raise FileError(path, "is closed.")
    data = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise FileError(path, f"over the limit of {MAX_FILE_BYTES // 2**20} MiB. Split it into files.")
    return decode(data, path).removeprefix(BOM)


def text_files(folder: Path, *, leave_out: Path | None = None) -> list[str]:
    """The visible .txt files at any depth, by their paths from `folder`, but for those under `leave_out`."""
    root = os.path.realpath(folder)
    return _text_files(str(folder), "", {root, os.path.realpath(leave_out or root)})


def _text_files(folder: str, prefix: str, closed: set[str]) -> list[str]:
    """`closed` includes the folders above this one, to which a link may lead back."""
    with os.scandir(folder) as entries:
        visible = sorted((e.name, e.path, e.is_dir()) for e in entries if not e.name.startswith("."))
    found = [prefix + name for name, _, is_folder in visible if not is_folder and is_text_name(name)]
    for name, path, is_folder in visible:
        if is_folder and (real := os.path.realpath(path)) not in closed:
            found += _text_files(path, f"{prefix}{name}/", closed | {real})
    return found
