"""The `disrpt` program: its commands, and the one place where failures become exit statuses."""

import logging
import os
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from disrpt_cli import __version__
from disrpt_cli.commands.console import show_messages
from disrpt_cli.commands.eval import eval_command
from disrpt_cli.commands.leaderboard import leaderboard_command
from disrpt_cli.commands.predict import predict_command
from disrpt_cli.commands.preprocess import preprocess_command
from disrpt_cli.commands.split import split_command
from disrpt_cli.commands.train import train_command
from disrpt_cli.errors import DisrptError, Stopped, explain

log = logging.getLogger(__name__)

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("train")(train_command)
app.command("predict")(predict_command)
app.command("eval")(eval_command)
app.command("split")(split_command)
app.command("preprocess")(preprocess_command)
app.command("leaderboard")(leaderboard_command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"disrpt {__version__}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Train, run and score discourse models: segmentation (seg), connectives (conn) and relations (rel)."""


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command, and exit with its status."""
    # Under torchrun every process would say the same, so only the first one talks.
    show_messages(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)
    try:
        app(args=arguments, prog_name="disrpt")
    except Stopped as stop:
        log.info("%s", stop)
        sys.exit(stop.exit_status)
    except DisrptError as error:
        log.error("%s", error)
        sys.exit(error.exit_status)
    except OSError as error:
        log.error("%s", explain(error))
        sys.exit(1)
