"""What commands share: their common options, and the client that these select."""

import argparse
from collections.abc import Callable

from learnd import Client, Refusal

Parser = argparse.ArgumentParser
Args = argparse.Namespace
Run = Callable[[Args], int | None]
"""Returns the exit code, or None for 0."""


def common(parser: Parser, *, checkout: bool = True, json: bool = True) -> None:
    # Suppressed defaults, so that the same option given before the command is not overwritten.
    if checkout:
        parser.add_argument(
            "-C", dest="cwd", metavar="DIR", default=argparse.SUPPRESS, help="act on DIR's checkout"
        )
    if json:
        parser.add_argument(
            "--json", action="store_true", default=argparse.SUPPRESS, help="print JSON"
        )


def actions(parser: Parser, summaries: dict[str, str], *, checkout: bool) -> dict[str, Parser]:
    """Add subcommands, each with the common options. The chosen one is `args.action`."""
    choices = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    parsers = {name: choices.add_parser(name, help=text) for name, text in summaries.items()}
    for action in parsers.values():
        common(action, checkout=checkout)
    return parsers


def client(args: Args) -> Client:
    try:
        return Client(args.cwd)
    except FileNotFoundError:
        raise Refusal("not_a_checkout", "The current folder is gone. Change to another.") from None
