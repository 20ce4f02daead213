"""`learnd doctor`."""

from learnd.cli.options import Parser, Run


def doctor_command(parser: Parser) -> Run:
    return lambda args: parser.error("not in this version")
