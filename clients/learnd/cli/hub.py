"""`learnd hub`."""

from learnd.cli.options import Parser, Run


def hub_command(parser: Parser) -> Run:
    return lambda args: parser.error("not in this version")
