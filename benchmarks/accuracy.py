"""Train a list of variants through the real commands, and print their dev leaderboard.

    python benchmarks/accuracy.py sharedtask2025 rel-screening
    python benchmarks/accuracy.py sharedtask2025 seg small base --seeds 1 2

The experiments are in `accuracy.toml`. A finished run is not trained again, and a stopped one resumes.
"""

import argparse
import json
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

DISRPT = [sys.executable, "-m", "disrpt_cli"]


def main() -> None:
    experiments = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", help="a release")
    parser.add_argument("experiment", choices=experiments)
    parser.add_argument("variants", nargs="*", help="default: all of the experiment's")
    parser.add_argument("--seeds", nargs="+", default=["1"])
    parser.add_argument("--runs", type=Path, default=Path("runs/accuracy"))
    parser.add_argument("--format", default="table")
    arguments = parser.parse_args()
    experiment = experiments[arguments.experiment]
    if unknown := set(arguments.variants) - experiment["variants"].keys():
        parser.error(f"{', '.join(unknown)}: the variants are {', '.join(experiment['variants'])}")

    corpora = [part for name in experiment["corpora"] for part in ("--corpus", name)]
    systems = []
    for name in arguments.variants or experiment["variants"]:
        options = shlex.split(f"{experiment['options']} {experiment['variants'][name]}")
        for seed in arguments.seeds:
            run = arguments.runs / arguments.experiment / f"{name}-{seed}"
            command = ["train", experiment["task"], "--data", arguments.data, *corpora, *options]
            disrpt(*command, "--seed", seed, "-o", run, "--overwrite", stdout=subprocess.DEVNULL)
            summary = json.loads((run / "run.json").read_text())["summary"]
            print(
                f"{run.name}: {summary['seconds'] / 60:.1f} min on {summary.get('hardware')}", file=sys.stderr
            )
            systems.append(f"{name}={run}")
    scoring = ["--data", arguments.data, "--partition", "dev", "--published", "--format", arguments.format]
    disrpt("leaderboard", *systems, *scoring)


def disrpt(*arguments: object, stdout: int | None = None) -> None:
    if status := subprocess.run([*DISRPT, *map(str, arguments)], stdout=stdout).returncode:
        sys.exit(status)


if __name__ == "__main__":
    main()
