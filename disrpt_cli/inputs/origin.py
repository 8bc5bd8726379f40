"""What a model is told of where a text comes from: its language, framework and corpus."""

from collections.abc import Sequence
from random import Random

from disrpt_cli.formats.corpora import framework, language
from disrpt_cli.formats.languages import LANGUAGE_NAMES
from disrpt_cli.inputs.examples import Hints
from disrpt_cli.settings import Settings

ORIGIN_FEATURES = ("language", "framework", "corpus")


def origin(corpus: str) -> dict[str, str | None]:
    return {"language": language(corpus), "framework": framework(corpus), "corpus": corpus or None}


def origin_words(corpus: str, settings: Settings) -> list[str]:
    """The prefix of the papers' inputs, such as `English dep`."""
    if not settings.features_as_text:
        return []
    known = origin(corpus)
    known["language"] = LANGUAGE_NAMES.get(known["language"] or "", known["language"])
    return [value for name, value in known.items() if value and name in settings.features]


def origin_hints(corpus: str, settings: Settings, hints: Hints) -> list[int]:
    """One hint id for each of `ORIGIN_FEATURES`."""
    used = () if settings.features_as_text else settings.features
    return [
        hints(f"{name}={value}") if value and name in used else 0 for name, value in origin(corpus).items()
    ]


def hide_origin(ids: Sequence[int], random: Random | None, share: float) -> list[int]:
    """Sometimes pass a corpus off as unknown, and half of those times its language or framework too."""
    if random is None or random.random() >= share:
        return list(ids)
    return [number if random.random() < 0.5 else 0 for number in ids[:-1]] + [0]
