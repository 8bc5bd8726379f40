"""Splitting documents into sentences: with a SaT model, at punctuation, or at a fixed length.

A splitter's name may end in a number: `fixed:30` is a length in words, and `MODEL:0.1` a threshold.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path

from disrpt_cli.errors import DisrptError, UsageError, near_matches
from disrpt_cli.formats.documents import Document
from disrpt_cli.inputs.punctuation import punctuation_starts
from disrpt_cli.settings import Device

Splitter = Callable[[Sequence[Document]], list[list[int]]]

FIXED_WORDS = 40
WITHOUT_MODEL = ("punctuation", "fixed")


def load_splitter(name: str, device: Device = "cpu") -> Splitter:
    """A function from documents to the words, counted from 0, that start their sentences.

    An empty document has none. A model is loaded once, and `device` matters only to a model.
    """
    propose = _proposer(name, device)
    return lambda documents: [_starts(d, propose(d.forms)) if d.forms else [] for d in documents]


def download_splitter(name: str) -> None:
    """Fetch what this splitter needs to work offline."""
    from disrpt_cli.inputs.sat import fetch_sat

    model, _ = _parse(name)
    if model not in WITHOUT_MODEL:
        fetch_sat(model)


def anchored(name: str) -> str:
    """The same splitter, from whatever the working directory may be."""
    model, _ = _cut(name)
    is_folder = model not in WITHOUT_MODEL and Path(model).is_dir()
    return f"{Path(model).resolve()}{name.removeprefix(model)}" if is_folder else name


@cache
def _proposer(name: str, device: Device) -> Callable[[Sequence[str]], Iterable[int]]:
    model, number = _parse(name)
    if model == "punctuation":
        return punctuation_starts
    if model == "fixed":
        return lambda words: range(0, len(words), int(number or FIXED_WORDS))

    from disrpt_cli.inputs.sat import load_sat

    try:
        return load_sat(model, number, device).starts
    except DisrptError as error:
        raise DisrptError(
            f"the SaT splitter {model} could not be loaded: {str(error).rstrip('.')}. "
            f"The splitters `punctuation` and `fixed` need no model: choose one with --splitter, "
            f"or in training with --set splitter=NAME.{near_matches(model, WITHOUT_MODEL)}"
        ) from error


def _cut(name: str) -> tuple[str, str | None]:
    """What stands before and after the last colon, unless that is part of a folder's path."""
    found = None if Path(name).is_dir() else re.fullmatch(r"(.+):([^:/\\]*)", name)
    return (found[1], found[2]) if found else (name, None)


def _parse(name: str) -> tuple[str, float | None]:
    """The splitter that a name means, and its number if it has one."""
    model, number = _cut(name)
    if not model.strip():
        raise UsageError("the splitter's name is empty: expected a SaT model, punctuation or fixed")
    if model.strip().lower() in WITHOUT_MODEL:
        model = model.strip().lower()
    return model, None if number is None else _number(model, number.strip())


def _number(model: str, text: str) -> float:
    if model == "punctuation":
        raise UsageError(f"the splitter punctuation takes no number, but was given {text!r}")
    if model == "fixed":
        if not re.fullmatch(r"[1-9][0-9]{0,8}", text):
            raise UsageError(f"the splitter fixed takes a number of words, as in fixed:30, not {text!r}")
    elif not re.fullmatch(r"0?\.0*[1-9][0-9]*", text):
        raise UsageError(f"a SaT threshold is between 0 and 1, as in {model}:0.1, not {text!r}")
    return float(text)


def _starts(document: Document, proposed: Iterable[int]) -> list[int]:
    """The first word and the proposed ones; a start inside a multiword token moves to after it."""
    inside = {index for start, end in document.multiword for index in range(start + 1, end)}
    starts = [0]
    for index in proposed:
        if index > starts[-1]:
            while index in inside:
                index += 1
            starts.append(index)
    return [index for index in starts if index < len(document.forms)]
