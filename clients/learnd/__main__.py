"""The `learnd` command."""

import sys


def main() -> None:
    # A hook runs on every file that an agent reads: it goes first, and imports nothing else.
    if sys.argv[1:2] == ["hook"]:
        from learnd import hooks

        sys.exit(hooks.main(sys.argv[2:]))
    from learnd import cli

    sys.exit(cli.main(sys.argv[1:]))


if __name__ == "__main__":
    main()
