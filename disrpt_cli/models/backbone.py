"""Reading a pretrained encoder and its tokenizer through transformers."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
from safetensors import SafetensorError
from torch import Tensor

from disrpt_cli.errors import DisrptError
from disrpt_cli.inputs.subwords import SpecialIds, Subwords
from disrpt_cli.models.network import all_weights
from disrpt_cli.settings import Settings


@contextmanager
def loading(folder: Path) -> Iterator[Any]:
    """Yield the transformers module, quietened, and turn its failures into a message."""
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield transformers
    except (OSError, ValueError, SafetensorError, UnpicklingError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise DisrptError(f"{folder} does not hold a usable model: {cause}") from error


def read_config(folder: Path, settings: Settings) -> dict[str, Any]:
    """The backbone's configuration, cut to `keep_layers`."""
    with loading(folder) as transformers:
        config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
    if settings.keep_layers is not None and settings.keep_layers < config.num_hidden_layers:
        config.num_hidden_layers = settings.keep_layers
        if getattr(config, "layer_types", None):
            config.layer_types = config.layer_types[: settings.keep_layers]
    return {key: value for key, value in config.to_dict().items() if not key.startswith("_")}


def read_subwords(folder: Path, config: dict[str, Any]) -> Subwords:
    with loading(folder) as transformers:
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    # With no tokenizer files, transformers makes up a vocabulary of the special tokens alone.
    if not config["vocab_size"] / 2 <= len(tokenizer) <= config["vocab_size"]:
        raise DisrptError(
            f"{folder}: the tokenizer has {len(tokenizer)} tokens, but the model has {config['vocab_size']}. "
            "Are its tokenizer files missing?"
        )
    start, separator, unknown = tokenizer.cls_token_id, tokenizer.sep_token_id, tokenizer.unk_token_id
    if None in (start, separator, unknown) or not hasattr(tokenizer, "backend_tokenizer"):
        raise DisrptError(
            f"{folder} is not a BERT-like encoder: its tokenizer lacks a start or separator token"
        )
    return Subwords(tokenizer.backend_tokenizer, SpecialIds(start, separator, unknown))


def read_weights(folder: Path, config: dict[str, Any]) -> dict[str, Tensor]:
    with loading(folder) as transformers:
        stock, report = transformers.AutoModel.from_pretrained(
            folder,
            config=transformers.AutoConfig.for_model(**config),
            dtype=torch.float32,
            trust_remote_code=False,
            output_loading_info=True,
        )
    if missing := sorted(name for name in report["missing_keys"] if not name.startswith("pooler.")):
        raise DisrptError(f"{folder} lacks {len(missing)} of its weights, such as {missing[0]}")
    return {name: weight.detach() for name, weight in all_weights(stock).items()}
