"""The pretrained decoder that a saved model names, instead of holding it."""

from dataclasses import dataclass
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path

from disrpt_cli.errors import DisrptError
from disrpt_cli.models.hub import fetch
from disrpt_cli.settings import Settings

_SAMPLES, _SAMPLE_BYTES = 256, 4096


@dataclass(frozen=True)
class Base:
    name: str  # a hub id, or a folder's absolute path
    revision: str  # the hub's commit, or a fingerprint of the folder's weights

    def folder(self) -> Path:
        """Where it is now. Trained weights mean nothing on any other revision."""
        if not Path(self.name).is_absolute():
            return fetch(self.name, revision=self.revision)
        if _fingerprint(Path(self.name)) != self.revision:
            raise DisrptError(
                f"the model was trained on the weights in {self.name}, which are gone or have changed. "
                "If they have moved, correct the base's name in the model's disrpt.json"
            )
        return Path(self.name)


def identify(name: str, folder: Path) -> Base:
    """`folder` is what `fetch(name)` gave. In the hub's cache, it is named for its commit."""
    if Path(name).is_dir():
        return Base(str(folder.resolve()), _fingerprint(folder))
    return Base(name, folder.name)


def check_installed(settings: Settings) -> None:
    needed = {"peft": settings.lora_rank, "bitsandbytes": settings.quantization}
    if missing := [name for name, is_used in needed.items() if is_used and find_spec(name) is None]:
        raise DisrptError(f"this model needs {' and '.join(missing)}: pip install {' '.join(missing)}")


def _fingerprint(folder: Path) -> str:
    """A hash of evenly spaced blocks, since reading gigabytes of weights twice would slow every start."""
    digest = sha256()
    for path in sorted(folder.glob("*.safetensors")) or sorted(folder.glob("pytorch_model*.bin")):
        size = path.stat().st_size
        with path.open("rb") as stream:
            for offset in range(0, size, max(size // _SAMPLES, _SAMPLE_BYTES)):
                stream.seek(offset)
                digest.update(stream.read(_SAMPLE_BYTES))
    return digest.hexdigest()
