"""The reader that a task and its settings call for."""

from collections.abc import Mapping, Sequence
from typing import Any

from disrpt_cli.formats.corpora import Task
from disrpt_cli.inputs.examples import Hints, Reader
from disrpt_cli.inputs.pairs import PairReader
from disrpt_cli.inputs.prompts import PromptReader
from disrpt_cli.inputs.running_text import RunningText
from disrpt_cli.inputs.subwords import Subwords
from disrpt_cli.inputs.windows import WindowReader
from disrpt_cli.settings import Settings

Vocabulary = Subwords | RunningText  # an encoder's, or a decoder's

_ROBERTA_TYPES = ("roberta", "xlm-roberta", "xlm-roberta-xl", "camembert", "mpnet")


def first_position(backbone: Mapping[str, Any]) -> int:
    """RoBERTa and its kin number positions from just above their padding id."""
    return backbone["pad_token_id"] + 1 if backbone["model_type"] in _ROBERTA_TYPES else 0


def make_reader(
    task: Task,
    settings: Settings,
    backbone: Mapping[str, Any],
    subwords: Vocabulary,
    hints: Hints,
    labels: Sequence[str] = (),
) -> Reader:
    positions = backbone.get("max_position_embeddings", settings.max_subwords) - first_position(backbone)
    longest = min(settings.max_subwords, positions)
    if isinstance(subwords, RunningText):
        return PromptReader(settings, subwords, labels, longest)
    reader = PairReader if task == "rel" else WindowReader
    return reader(settings, subwords, hints, longest)
