"""Walking a user's folders."""

import os
from collections.abc import Collection
from pathlib import Path


def files_below(folder: Path, suffixes: Collection[str], *, leave_out: Path | None = None) -> list[str]:
    """The visible files at any depth, by their paths from `folder`, but for those under `leave_out`."""
    root = os.path.realpath(folder)
    return _walk(str(folder), "", tuple(suffixes), {root, os.path.realpath(leave_out or root)})


def _walk(folder: str, prefix: str, suffixes: tuple[str, ...], closed: set[str]) -> list[str]:
    """`closed` includes the folders above this one, to which a link may lead back."""
    with os.scandir(folder) as entries:
        visible = sorted((e.name, e.path, e.is_dir()) for e in entries if not e.name.startswith("."))
    found = [
        prefix + name for name, _, is_folder in visible if not is_folder and name.lower().endswith(suffixes)
    ]
    for name, path, is_folder in visible:
        if is_folder and (real := os.path.realpath(path)) not in closed:
            found += _walk(path, f"{prefix}{name}/", suffixes, closed | {real})
    return found
