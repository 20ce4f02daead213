"""The `learnd` command."""

import os
import sys


def main() -> None:
    # Start again without a project's folders on the path, before anything is imported from them.
    if os.environ.get("PYTHONPATH") and not sys.flags.ignore_environment:
        os.execv(sys.executable, [sys.executable, "-E", "-P", "-m", "learnd", *sys.argv[1:]])
    # A hook runs on every file that an agent reads: it goes first, and imports nothing else.
    if sys.argv[1:2] == ["hook"]:
        from learnd import hooks

        sys.exit(hooks.main(sys.argv[2:]))
    from learnd import cli

    sys.exit(cli.main(sys.argv[1:]))


if __name__ == "__main__":
    main()
