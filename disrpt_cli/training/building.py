"""The model that a run starts with: a pretrained backbone under a new head, or another run's model."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from disrpt_cli.formats.corpora import Task
from disrpt_cli.formats.labels import UNIFIED_LABELS
from disrpt_cli.inputs.datasets import Dataset
from disrpt_cli.inputs.examples import Hints
from disrpt_cli.inputs.readers import make_reader
from disrpt_cli.models import backbone
from disrpt_cli.models.classifier import Classifier
from disrpt_cli.models.decoding import WORD_LABELS
from disrpt_cli.models.hub import fetch
from disrpt_cli.models.model import Model
from disrpt_cli.models.network import adopt
from disrpt_cli.models.packed import from_stock
from disrpt_cli.models.spec import Spec, find_model, read_spec
from disrpt_cli.models.storage import empty_network, load_subwords, load_weights
from disrpt_cli.settings import Settings

log = logging.getLogger(__name__)


def build_model(task: Task, settings: Settings, datasets: Sequence[Dataset]) -> tuple[Model, list[list[Any]]]:
    """The model, and each dataset's items encoded: it is encoding them that finds the hints to embed."""
    if settings.start_from is None:
        folder, parent = fetch(settings.model), None
        config = backbone.read_config(folder, settings)
        subwords = backbone.read_subwords(folder, config)
    else:
        folder = find_model(settings.start_from)
        parent = read_spec(folder)
        config, subwords = parent.backbone, load_subwords(folder, parent)
    hints = Hints(parent.hints if parent else ())
    reader = make_reader(task, settings, config, subwords, hints)
    hints.growing = True
    encoded = [reader.encode(dataset.items) for dataset in datasets]
    hints.growing = False
    labels, corpora = _labels(task, datasets, parent if parent and parent.task == task else None)
    spec = Spec(task, settings, labels, corpora, list(hints.ids), config, asdict(subwords.special))
    torch.manual_seed(settings.seed)
    network = empty_network(spec, reader)
    if parent is None:
        _adopt_backbone(network, folder, config)
    else:
        _inherit(network, spec, parent, load_weights(folder))
    for weight in network.trained_weights().values():
        weight.data = weight.data.clone()  # It may lie in a mapped file.
    return Model(spec, subwords, reader, network), encoded


def _labels(
    task: Task, datasets: Sequence[Dataset], parent: Spec | None
) -> tuple[list[str], dict[str, list[str]]]:
    """The model's labels, and those of each corpus."""
    corpora = {d.corpus: sorted({label for entry in d.entries for label in entry.gold}) for d in datasets}
    found = set().union(*corpora.values())
    # A parent's labels stay on offer, unless the new data follows another scheme.
    if parent and (
        task != "rel" or found <= set(parent.labels) or {*found, *parent.labels} <= {*UNIFIED_LABELS}
    ):
        found |= set(parent.labels)
        corpora = parent.corpora | {
            name: sorted({*labels, *parent.corpora.get(name, ())}) for name, labels in corpora.items()
        }
    return WORD_LABELS.get(task, sorted(found)), corpora


def _adopt_backbone(network: Classifier, folder: Path, config: dict[str, Any]) -> None:
    stock = backbone.read_weights(folder, config)
    if network.packs:
        adopt(network.encoder, from_stock(stock, config["num_hidden_layers"]))
    else:
        adopt(network.encoder, {f"stock.{name}": weight for name, weight in stock.items()})


def _inherit(network: Classifier, spec: Spec, parent: Spec, weights: Mapping[str, Tensor]) -> None:
    adopt(network.encoder, {name.removeprefix("encoder."): weight for name, weight in weights.items()})
    head = {
        name: weight.data for name, weight in network.named_parameters() if not name.startswith("encoder.")
    }
    if parent.task != spec.task:
        log.info("%s is a %s model, so only its encoder is kept", spec.settings.start_from, parent.task)
        head = {"hints": head["hints"]}
    shared = [label for label in spec.labels if label in parent.labels]
    ours, theirs = list(map(spec.labels.index, shared)), list(map(parent.labels.index, shared))
    for name, weight in head.items():
        if name.startswith("output."):
            weight[ours] = weights[name][theirs]
        else:
            # Tables of hints have grown at their ends; the rest have their old shapes.
            weight[: len(weights[name])] = weights[name]
