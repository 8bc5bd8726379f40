"""Finding a model's files: in a folder, in the hub's cache, or on the hub."""

import logging
from fnmatch import fnmatch
from pathlib import Path

from disrpt_cli.errors import DisrptError

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 8
_SMALL_FILES = ("*.json", "*.model", "*.txt", "*.jinja")
_WEIGHTS = ("*.safetensors", "pytorch_model*.bin")


def fetch(name: str, *, revision: str | None = None, subfolders: bool = False) -> Path:
    """The folder that holds the model `name`. A cached model is used without asking the network."""
    if Path(name).is_dir():
        return Path(name)
    if Path(name).is_absolute() or name.startswith(".") or name.count("/") > 1:
        raise DisrptError(f"{name}: no such folder")
    try:
        return _cached(name, revision) or _download(name, revision, subfolders)
    except ValueError as error:
        raise DisrptError(f"{name!r} is neither a folder nor a hub id") from error


def _cached(name: str, revision: str | None) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    configs = [
        try_to_load_from_cache(name, file, revision=revision) for file in ("config.json", "disrpt.json")
    ]
    folder = next((Path(config).parent for config in configs if isinstance(config, str)), None)
    # Weights are downloaded last, so with them the folder is whole.
    return folder if folder and _has_weights(folder) else None


def _has_weights(folder: Path) -> bool:
    found = [path.name for pattern in _WEIGHTS for path in folder.rglob(pattern)]
    totals = [int(name.partition("-of-")[2].partition(".")[0]) for name in found if "-of-" in name]
    return len(found) >= max(totals, default=1)


def _download(name: str, revision: str | None, subfolders: bool) -> Path:
    import huggingface_hub as hub

    try:
        info = hub.model_info(name, revision=revision, timeout=TIMEOUT_SECONDS)
        files = [file.rfilename for file in info.siblings or () if subfolders or "/" not in file.rfilename]
        formats = ([file for file in files if fnmatch(file, pattern)] for pattern in _WEIGHTS)
        weights = next(filter(None, formats), [])
        small = [file for file in files if any(fnmatch(file, pattern) for pattern in _SMALL_FILES)]
        log.info("downloading %s", name)
        hub.snapshot_download(name, revision=revision, allow_patterns=small)
        return Path(hub.snapshot_download(name, revision=revision, allow_patterns=small + weights))
    # The hub's HTTP library, and so the class of a connection error, changes between its releases.
    except Exception as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise DisrptError(
            f"{name} is not a folder or in the cache, and could not be downloaded ({cause}). Check the name. "
            f"To work offline, first run `hf download {name}`, or `disrpt preprocess` with --download, "
            "on a machine with network that shares this one's HF_HOME"
        ) from error
