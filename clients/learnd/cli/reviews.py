"""`learnd reviews`."""

from learnd.cli.options import Parser, Run


def reviews_command(parser: Parser) -> Run:
    return lambda args: parser.error("not in this version")
