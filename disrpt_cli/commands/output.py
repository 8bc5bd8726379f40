"""Results on stdout: coloured tables on a terminal, and uncut UTF-8 text anywhere else."""

import json
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from rich.table import Table as RichTable

    from disrpt_cli.scoring.tables import Table, TableFormat

Format = Literal["table", "json", "tsv", "markdown", "latex"]


def print_text(text: str) -> None:
    """Write UTF-8 whatever the locale, with no newline added or translated."""
    sys.stdout.flush()
    # A file's name need not be UTF-8, and goes out as the bytes that it came in.
    sys.stdout.buffer.write(text.encode("utf-8", "surrogateescape"))
    sys.stdout.buffer.flush()


def print_json(value: object) -> None:
    print_text(json.dumps(value, indent=4) + "\n")


def print_tables(tables: Sequence["Table"], format: "TableFormat" = "table") -> None:
    from disrpt_cli.scoring.tables import render

    if format != "table" or not sys.stdout.isatty():
        print_text(render(tables, format))
        return
    for index, table in enumerate(tables):
        if index:
            print()
        _print_coloured(table)


def _print_coloured(table: "Table") -> None:
    from rich.console import Console

    from disrpt_cli.scoring.tables import printable

    # rich would cut cells to fit a narrow terminal, and a cut number is a wrong one.
    console = Console(width=10_000, markup=False, emoji=False, highlight=False)
    if table.title:
        console.print(printable(table.title), style="bold")
    console.print(_rich_table(table))
    for note in table.notes:
        console.print(printable(note), style="dim")


def _rich_table(table: "Table") -> "RichTable":
    from rich import box
    from rich.table import Table as RichTable
    from rich.text import Text

    from disrpt_cli.scoring.tables import printable

    shown = RichTable(
        box=box.HORIZONTALS, header_style="bold cyan", border_style="dim", show_edge=False, pad_edge=False
    )
    for column, name in enumerate(table.columns):
        shown.add_column(Text(printable(name)), justify="right" if table.is_numeric(column) else "left")
    for index, row in enumerate(table.rows):
        if table.starts_summary(index):
            shown.add_section()
        styles = ["bold green" if (index, column) in table.strong else "" for column in range(len(row))]
        shown.add_row(*(Text(printable(cell), style) for cell, style in zip(row, styles, strict=True)))
    return shown
