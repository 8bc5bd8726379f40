"""The model folder: JSON and safetensors, so that loading neither unpickles nor runs anything from it.

The weights that training leaves alone are written once. A better model then replaces one file, whole.
"""

import shutil
from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from tokenizers import Tokenizer
from torch import Tensor

from disrpt_cli.errors import FileError
from disrpt_cli.formats.files import read_text, replacing, write_text
from disrpt_cli.inputs.examples import Hints, Reader
from disrpt_cli.inputs.readers import make_reader
from disrpt_cli.inputs.subwords import SpecialIds, Subwords
from disrpt_cli.models.classifier import Classifier
from disrpt_cli.models.hardware import choose_device, choose_precision
from disrpt_cli.models.model import Model
from disrpt_cli.models.network import Network, adopt
from disrpt_cli.models.packed import PackedEncoder, can_pack
from disrpt_cli.models.padded import PaddedEncoder
from disrpt_cli.models.spec import SPEC_FILE, Spec, read_spec
from disrpt_cli.settings import Device, Precision

FROZEN_FILE, TRAINED_FILE, TOKENIZER_FILE = "frozen.safetensors", "trained.safetensors", "tokenizer.json"


def empty_network(spec: Spec, reader: Reader) -> Classifier:
    """The head is initialised, but the encoder's weights are still to be adopted."""
    kind = PackedEncoder if spec.settings.packed and can_pack(spec.backbone) else PaddedEncoder
    encoder = kind(spec.backbone, spec.settings)
    return Classifier(
        encoder, spec.settings, parts=reader.parts, hints=len(spec.hints) + 1, labels=len(spec.labels)
    )


def save_model(model: Model, folder: Path, card: str) -> None:
    if folder.is_dir():
        write_tensors(folder / TRAINED_FILE, model.network.trained_weights())
        write_text(folder / "README.md", card)
        return
    partial = folder.with_name(f".{folder.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    try:
        write_text(partial / SPEC_FILE, model.spec.to_json())
        write_text(partial / TOKENIZER_FILE, model.subwords.tokenizer.to_str())
        write_tensors(partial / FROZEN_FILE, model.network.frozen_weights())
        save_model(model, partial, card)
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def load_model(folder: Path, *, device: Device = "auto", precision: Precision = "auto") -> Model:
    """A saved model, ready to predict."""
    spec, chosen = read_spec(folder), choose_device(device)
    subwords = load_subwords(folder, spec)
    reader = make_reader(spec.task, spec.settings, spec.backbone, subwords, Hints(spec.hints))
    network = empty_network(spec, reader)
    try:
        adopt(network, load_weights(folder))
    except (KeyError, ValueError) as error:
        raise FileError(folder, f"its weights do not fit its {SPEC_FILE}: {error}") from error
    network.requires_grad_(False)
    network.place(chosen, choose_precision(precision, chosen))
    return Model(spec, subwords, reader, network)


def load_subwords(folder: Path, spec: Spec) -> Subwords:
    path = folder / TOKENIZER_FILE
    text = read_text(path)
    try:
        tokenizer = Tokenizer.from_str(text)
    except Exception as error:  # The library raises nothing more specific.
        raise FileError(path, f"is damaged: {error}") from error
    return Subwords(tokenizer, SpecialIds(**spec.special_ids))


def load_weights(folder: Path) -> dict[str, Tensor]:
    return read_tensors(folder / FROZEN_FILE)[0] | read_tensors(folder / TRAINED_FILE)[0]


def restore_trained(network: Network, weights: Mapping[str, Tensor]) -> None:
    with torch.no_grad():
        for name, weight in network.trained_weights().items():
            weight.copy_(weights[name])


def write_tensors(path: Path, tensors: Mapping[str, Tensor], metadata: dict[str, str] | None = None) -> None:
    with replacing(path) as partial:
        # safetensors makes its files private, which would lock colleagues out of a shared run.
        partial.touch()
        mode = partial.stat().st_mode
        try:
            save_file({name: t.detach().cpu().contiguous() for name, t in tensors.items()}, partial, metadata)
        except SafetensorError as error:
            raise FileError(path, f"could not be written: {error}") from error
        partial.chmod(mode)


def read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    """The tensors, mapped and not yet read, and the metadata."""
    try:
        with safe_open(path, "pt") as file:
            return {name: file.get_tensor(name) for name in file.keys()}, file.metadata() or {}  # noqa: SIM118
    except (SafetensorError, FileNotFoundError) as error:
        raise FileError(path, f"is missing or damaged: {error}") from error
