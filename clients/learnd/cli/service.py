"""`learnd service`."""

from learnd.cli.options import Parser, Run


def service_command(parser: Parser) -> Run:
    return lambda args: parser.error("not in this version")
