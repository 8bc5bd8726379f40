"""One file a command: parse, call one function, print. Only this package uses typer and rich."""
