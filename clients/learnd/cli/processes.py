"""`learnd daemon`, `mcp` and `hook`: the commands that are, or manage, a process."""

import os

from learnd import AsyncClient, Client, hooks
from learnd.cli import options, output
from learnd.cli.options import Args, Parser, Run
from learnd.hooks.events import CLIENTS
from learnd.launch.start import DAEMON


def daemon_command(parser: Parser) -> Run:
    summaries = {
        "run": "run in the foreground",
        "start": "start in the background; any other command does so too",
        "stop": "stop, once calls under way have ended",
        "status": "say whether it runs; exits 1 if not",
    }
    options.actions(parser, summaries, checkout=False)

    def run(args: Args) -> int:
        if args.action == "run":
            os.execv(DAEMON[0], DAEMON)
        client = Client("/")
        stopped = args.action == "stop" and client.stop_daemon()
        found = client.hello() if args.action == "start" else client.running()
        data: dict[str, object] = {"running": bool(found), "home": client.home, "pid": None}
        text = f"{'Stopped' if stopped else 'Not running'}. Any command starts it."
        if found:
            data |= {"pid": found.pid, "version": found.version}
            text = f"Running: version {found.version}, pid {found.pid}, in {client.home}"
        output.report(args, data, [text])
        return int(args.action == "status" and not found)

    return run


def mcp_command(parser: Parser) -> Run:
    options.common(parser, json=False)
    parser.add_argument("--tools", metavar="NAME,NAME", help="serve only these tools")
    parser.add_argument("--max-calls", type=int, metavar="N", help="refuse calls after so many")

    def run(args: Args) -> None:
        # The tools load first: they note when the conversation began, and the SDK takes a second.
        from learnd.mcp import findings, reviews
        from learnd.mcp.server import run as serve

        client, is_job = AsyncClient(args.cwd), args.tools is not None
        tools = {tool.name: tool for tool in findings.TOOLS + reviews.TOOLS}
        if is_job:
            from learnd.mcp import search

            searching = search.tool(client.cwd)
            tools[searching.name] = searching
        wanted = args.tools.replace(",", " ").split() if is_job else tools
        if unknown := [name for name in wanted if name not in tools]:
            parser.error(f"{unknown[0]!r} is not one of {', '.join(tools)}")
        served = {name: tools[name] for name in wanted}
        serve(client, served, args.max_calls, is_job)

    return run


def hook_command(parser: Parser) -> Run:
    parser.add_argument("client", metavar="CLIENT", help=", ".join(CLIENTS))
    return lambda args: hooks.main([args.client])
