"""Runs a hub or an operator's command. Users type `learnd hub`, which parses and comes here.

The one argument is the parsed options, as JSON. The database is named in the environment, because
anyone on the machine can read a process's arguments.
"""

import asyncio
import json
import os
import sys

import structlog

from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.team.hub import admin, log
from learnd_daemon.team.hub.sqlite import Sqlite
from learnd_daemon.team.hub.storage import Storage
from learnd_proto.home import home

_CREATORS = ("serve", "invite")


def open_storage(database: str, create: bool) -> Storage:
    """`database` is a PostgreSQL URL, an SQLite file, or "" for the one in learnd's home."""
    if database.startswith(("postgresql://", "postgres://")):
        try:
            from learnd_daemon.team.hub.postgres import Postgres
        except ImportError:
            raise Refusal(
                Code.UNAVAILABLE, "PostgreSQL needs an extra. Install `learnd[postgres]`."
            ) from None
        return Postgres(database)
    path = database.removeprefix("sqlite://") or os.path.join(home(), "hub.db")
    if "://" in path or "password=" in path:
        raise Refusal(
            Code.INVALID_ARGUMENT, "The database is a postgresql:// URL or an SQLite file's path."
        )
    path = os.path.abspath(os.path.expanduser(path))
    if not (create or os.path.exists(path)):
        raise Refusal(
            Code.NOT_FOUND,
            f"There is no hub database at {path}. Run this as the hub's user, or give --database.",
        )
    os.makedirs(os.path.dirname(path), exist_ok=True)
    return Sqlite(path)


async def _run(options: admin.Options) -> None:
    action = options["action"]
    storage = open_storage(os.environ.get("LEARND_HUB_DATABASE", "").strip(), action in _CREATORS)
    try:
        await log.reread(storage)
        if action == "serve":
            from learnd_daemon.team.hub import server  # Only this one needs grpc.

            await server.serve(storage, options)
        else:
            data, text = await admin.COMMANDS[action](storage, options)
            print(json.dumps(data) if options["json"] else text)
    finally:
        await storage.close()


def _log_to_stderr(as_json: bool) -> None:
    render = structlog.processors.JSONRenderer() if as_json else structlog.dev.ConsoleRenderer()
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.processors.format_exc_info,
            render,
        ],
        logger_factory=structlog.PrintLoggerFactory(sys.stderr),
    )


def main() -> None:
    options = json.loads(sys.argv[1])
    os.umask(0o077)
    _log_to_stderr(as_json=options["json"] or not sys.stderr.isatty())
    try:
        asyncio.run(_run(options))
        return
    except Refusal as error:
        refusal = error
    except OSError as error:
        refusal = Refusal(Code.UNAVAILABLE, f"{error}. Check the path and its permissions.")
    if options["json"]:
        print(json.dumps({"code": refusal.code, "message": refusal.message}))
    sys.exit(f"learnd: {refusal}")


if __name__ == "__main__":
    main()
