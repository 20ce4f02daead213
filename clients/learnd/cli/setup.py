"""`learnd setup`."""

from learnd.cli.options import Parser, Run


def setup_command(parser: Parser) -> Run:
    return lambda args: parser.error("not in this version")
