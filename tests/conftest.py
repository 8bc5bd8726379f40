import os
from dataclasses import dataclass
from pathlib import Path

import pytest

from disrpt_cli.commands.app import main

# Tests run in parallel, and tiny models gain nothing from threads.
os.environ.setdefault("OMP_NUM_THREADS", "1")


@dataclass
class Result:
    status: int
    out: str
    err: str


@pytest.fixture
def disrpt(capfd):
    """Run the command line in this process, and check its exit status (`status=None` accepts any)."""

    def run(*arguments, status=0):
        capfd.readouterr()
        with pytest.raises(SystemExit) as exit_:
            main([str(argument) for argument in arguments])
        result = Result(exit_.value.code or 0, *capfd.readouterr())
        assert status in (None, result.status), f"exit {result.status}\n{result.err}"
        return result

    return run


@pytest.fixture(scope="session")
def real_data():
    """The folder of unpacked releases that DISRPT_DATA names."""
    folder = Path(os.environ.get("DISRPT_DATA", Path(__file__).parents[1] / ".data"))
    if not (folder / "sharedtask2025").is_dir():
        pytest.skip("the DISRPT releases are absent: set DISRPT_DATA")
    return folder.resolve()
