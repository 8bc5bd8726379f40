"""What a saved model says of itself in `disrpt.json`. Reading it needs no torch."""

import json
import logging
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from disrpt_cli import __version__
from disrpt_cli.errors import DisrptError, FileError, near_matches
from disrpt_cli.formats.corpora import Task, framework, language
from disrpt_cli.formats.files import read_text
from disrpt_cli.models.base import Base
from disrpt_cli.models.hub import fetch
from disrpt_cli.settings import Settings

if TYPE_CHECKING:
    from disrpt_cli.inputs.readers import Vocabulary

log = logging.getLogger(__name__)

FORMAT = 1
SPEC_FILE, TOKENIZER_FILE = "disrpt.json", "tokenizer.json"
FROZEN_FILE, TRAINED_FILE = "frozen.safetensors", "trained.safetensors"
RECORD_FILE = "run.json"  # beside the model's folder, in a run


@dataclass(frozen=True)
class Spec:
    task: Task
    settings: Settings
    labels: list[str]
    corpora: dict[str, list[str]]  # each corpus trained on, with the labels that it had
    hints: list[str]
    backbone: dict[str, Any]  # its transformers configuration
    special_ids: dict[str, int]
    base: Base | None = None  # what a decoder's trained weights lie over
    default_corpus: str = ""  # the one to follow on text that names none; empty is an unknown corpus

    def to_json(self) -> str:
        values = {key: value for key, value in asdict(self).items() if value is not None}
        return versioned_json(values | {"settings": self.settings.as_dict()})

    def say_if_unknown(self, corpus: str) -> None:
        """Tell the user what the model has not seen of a corpus. It predicts all the same."""
        if corpus in self.corpora:
            return
        parts = {"language": language, "framework": framework}
        unknown = [
            name for name, part in parts.items() if part(corpus) not in set(map(part, self.corpora)) - {None}
        ]
        also = f", and does not know its {' or '.join(unknown)}" if unknown else ""
        advice = near_matches(corpus, self.corpora)
        log.info(
            "the model was not trained on the corpus %r%s; --as names one to follow.%s", corpus, also, advice
        )


def versioned_json(values: dict[str, Any]) -> str:
    return json.dumps({"format": FORMAT, "disrpt": __version__} | values, indent=2, ensure_ascii=False) + "\n"


def read_versioned_json(path: Path) -> dict[str, Any]:
    """The values that `versioned_json` wrote, unless a later release wrote them in a newer format."""
    try:
        values = json.loads(read_text(path))
        version, release = int(values.pop("format")), values.pop("disrpt")
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise FileError(path, "is damaged, or was not written by disrpt") from error
    if version > FORMAT:
        cause = f"has format {version}, from disrpt {release}; disrpt {__version__} reads up to {FORMAT}"
        raise FileError(path, f"{cause}. Upgrade disrpt.")
    return values


def find_model(run: Path | str) -> Path:
    """The model folder of a run folder, of a model folder, or of the hub id of either."""
    if not Path(run).is_dir() and (Path(run).parent.is_dir() or Path(run).parts[0] == "runs"):
        found = "is a file" if Path(run).exists() else "no such folder"
        raise DisrptError(f"{run}: {found}; expected a run's folder. `disrpt train` makes one")
    folder = fetch(str(run), subfolders=True)
    for candidate in (folder / "model", folder):
        if (candidate / SPEC_FILE).is_file():
            return candidate
    if (folder / RECORD_FILE).is_file():
        raise DisrptError(f"{run} has no model yet: run its `train` command again to finish it")
    raise DisrptError(f"{run} is neither a run nor a model: it has no {SPEC_FILE}")


def say_if_unfinished(model: Path) -> None:
    record = model.parent / RECORD_FILE
    if record.is_file() and read_versioned_json(record).get("status") != "done":
        log.warning("%s has not finished training, so this is only its best model so far", model.parent)


def read_spec(folder: Path) -> Spec:
    path = folder / SPEC_FILE
    values = read_versioned_json(path)
    if "members" in values:
        raise DisrptError(f"{folder} holds several models: name one of its subfolders")
    try:
        values["settings"] = Settings().updated(values["settings"], str(path))
        values["base"] = Base(**values["base"]) if values["settings"].prompt else None
        return Spec(**values | {"backbone": _without_kernels(values["backbone"])})
    except (KeyError, TypeError) as error:
        raise FileError(path, f"is damaged: {error}") from error


def _without_kernels(config: Any) -> Any:
    """transformers takes `attn_implementation` and its like for hub ids of code to download and run."""
    if not isinstance(config, dict):
        return config
    return {key: _without_kernels(value) for key, value in config.items() if "_implementation" not in key}


def load_subwords(folder: Path, spec: Spec) -> "Vocabulary":
    from tokenizers import Tokenizer

    from disrpt_cli.inputs.running_text import RunningText
    from disrpt_cli.inputs.subwords import SpecialIds, Subwords

    path = folder / TOKENIZER_FILE
    text = read_text(path)
    try:
        tokenizer = Tokenizer.from_str(text)
    except Exception as error:  # The library raises nothing more specific.
        raise FileError(path, f"is damaged: {error}") from error
    if spec.settings.prompt is not None:
        return RunningText(tokenizer, **spec.special_ids)
    return Subwords(tokenizer, SpecialIds(**spec.special_ids))
