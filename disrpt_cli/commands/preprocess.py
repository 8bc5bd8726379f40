"""`disrpt preprocess`: the dry run of `train`."""

from pathlib import Path
from typing import Annotated

import typer

from disrpt_cli.commands import options
from disrpt_cli.commands.output import print_tables
from disrpt_cli.errors import DisrptError


def preprocess_command(
    task: options.TaskArgument,
    data: options.Data,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="Write the model's inputs here, as JSONL."),
    ] = None,
    download: Annotated[
        bool, typer.Option("--download", help="Fetch what the recipe needs, so that the job runs offline.")
    ] = False,
    recipe: options.Recipe = None,
    model: options.Backbone = None,
    plan: options.Plan = None,
    reinject: options.Reinject = None,
    corpus: options.Corpora = None,
    hold_out: options.HoldOut = None,
    track: options.Track = None,
    start_from: options.StartFrom = None,
    assignments: options.Assignments = None,
    seed: options.Seed = None,
    label_map: options.LabelMap = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the JSONL files in DIR.")] = False,
) -> None:
    """Check data and settings without training. It shows sizes, labels, masking, truncation and overlap.

    \b
    Examples:
      disrpt preprocess rel --data sharedtask2025 --recipe large --download
      disrpt preprocess seg --data sample -o inputs
    """
    from disrpt_cli.training.preview import preview
    from disrpt_cli.training.request import Request

    if output and not overwrite and any((output / f"{name}.jsonl").exists() for name in ("train", "dev")):
        raise DisrptError(f"{output} already holds inputs: --overwrite replaces them")
    values = options.given_settings(
        assignments,
        model=model,
        plan=plan,
        reinject=reinject,
        corpora=corpus,
        hold_out=hold_out,
        track=track,
        start_from=start_from,
        seed=seed,
        label_map=label_map,
    )
    found = preview(
        Request(task=task, data=data, output=Path(), recipe=recipe, values=values), download=download
    )
    if output is not None:
        found.write(output)
    print_tables(found.tables())
