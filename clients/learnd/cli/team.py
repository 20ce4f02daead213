"""`learnd team`."""

from learnd.cli.options import Parser, Run


def team_command(parser: Parser) -> Run:
    return lambda args: parser.error("not in this version")
