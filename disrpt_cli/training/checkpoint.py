"""One file with all that a run needs to resume, and only what training changes.

Dropout, the order of the data and the learning rate are functions of the seed and of `Progress`,
so that record is the random state and the schedule too.
"""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch

from disrpt_cli.errors import DisrptError, FileError
from disrpt_cli.models.network import Network
from disrpt_cli.models.storage import read_tensors, restore_trained, write_tensors

STATE_FILE = "state.safetensors"
# Of each frozen tensor, this many values are enough to tell one backbone from another.
SAMPLED_VALUES = 256


@dataclass
class Progress:
    step: int = 0
    epoch: int = 0
    position: int = 0  # updates done in this epoch
    evaluation_due: bool = False
    finished: bool = False  # no update is left to do
    best_score: float | None = None
    best_step: int = 0
    evaluations_without_gain: int = 0
    loss_sum: float = 0.0  # since the last evaluation
    loss_steps: int = 0
    subwords: int = 0
    update_seconds: float = 0.0
    seconds: float = 0.0
    log: list[dict[str, Any]] = field(default_factory=list)


def save_checkpoint(
    folder: Path, network: Network, optimizer: torch.optim.Optimizer, progress: Progress
) -> None:
    tensors = dict(network.trained_weights())
    for index, state in optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer/{index}/{name}": value for name, value in state.items()}
    metadata = {"progress": json.dumps(asdict(progress)), "network": _fingerprint(network)}
    write_tensors(folder / STATE_FILE, tensors, metadata)


def load_checkpoint(folder: Path, network: Network, optimizer: torch.optim.Optimizer) -> Progress:
    """Restore the network and the optimiser, if there is a checkpoint."""
    if not (folder / STATE_FILE).exists():
        return Progress()
    try:
        tensors, metadata = read_tensors(folder / STATE_FILE)
    except FileError as error:
        raise DisrptError(f"{error}. Restore it, or delete {folder} to train from the start") from error
    if metadata.get("network") != _fingerprint(network):
        raise DisrptError(
            f"{network.settings.model} has changed since the run began: restore it, or choose another -o"
        )
    restore_trained(network, tensors)
    state: dict[int, dict[str, torch.Tensor]] = {}
    for key, value in tensors.items():
        if key.startswith("optimizer/"):
            _, index, name = key.split("/")
            state.setdefault(int(index), {})[name] = value.clone()
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
    return Progress(**json.loads(metadata["progress"]))


def _fingerprint(network: Network) -> str:
    """What a checkpoint relies on, yet lacks: the shapes of the network, and its frozen weights."""
    shapes = [(name, list(weight.shape)) for name, weight in network.trained_weights().items()]
    samples = [weight.flatten()[:SAMPLED_VALUES].tolist() for weight in network.frozen_weights().values()]
    return hashlib.sha256(json.dumps([shapes, samples]).encode()).hexdigest()
