"""`learnd completion`."""

import shtab

from learnd.cli import build_parser
from learnd.cli.options import Parser, Run


def completion_command(parser: Parser) -> Run:
    parser.add_argument("shell", choices=shtab.SUPPORTED_SHELLS)
    return lambda args: print(shtab.complete(build_parser(), args.shell))
