"""`disrpt predict`: label files with a trained model."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from disrpt_cli.commands import options
from disrpt_cli.commands.console import progress
from disrpt_cli.commands.output import print_text


def predict_command(
    run: Annotated[
        str, typer.Argument(metavar="RUN", help="A run's folder, its model/, or a hub id of one.")
    ],
    inputs: Annotated[list[str], typer.Argument(metavar="INPUT...", help="Files, a release, or `sample`.")],
    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="OUT",
            help="A file for one input, or a folder. Default: stdout, or RUN/predictions/ for a release.",
        ),
    ] = None,
    partition: Annotated[
        Literal["dev", "test"], typer.Option("--partition", help="Which of a release's files to predict.")
    ] = "test",
    corpus: options.Corpora = None,
    as_corpus: Annotated[
        str | None,
        typer.Option("--as", metavar="CORPUS", help="Treat the input as this corpus, whatever its name."),
    ] = None,
    probabilities: Annotated[
        Path | None,
        typer.Option(
            "--probabilities", metavar="FILE", help="Also write every label's probability, as JSONL."
        ),
    ] = None,
    device: options.Device = "auto",
    precision: Annotated[
        Literal["auto", "fp32", "bf16", "int8"],
        typer.Option("--precision", help="auto is bf16 where the hardware has it."),
    ] = "auto",
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace files in the output folder.")
    ] = False,
    resume: Annotated[
        bool, typer.Option("--resume", help="Skip files already in the output folder.")
    ] = False,
) -> None:
    """Label files with a trained model. The output is the input, but for its labels.

    \b
    Examples:
      disrpt predict runs/rel eng.erst.gum_test.rels -o pred.rels
      disrpt predict runs/seg sharedtask2025 --partition dev
    """
    from disrpt_cli.prediction.files import PredictOptions, predict_files
    from disrpt_cli.prediction.predictor import Predictor

    chosen = PredictOptions(
        output=output,
        partition=partition,
        globs=corpus or (),
        corpus=as_corpus,
        probabilities=probabilities,
        overwrite=overwrite,
        resume=resume,
    )
    predictor = Predictor(run, device=device, precision=precision)
    with progress() as report:
        predict_files(predictor, inputs, chosen, to_stdout=print_text, report=report)
