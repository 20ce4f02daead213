"""`learnd doctor`: checks everything that learnd needs, and gives one fix for each fault.

It starts the daemon as any command does. Where that fails, the other checks still run.
"""

import os
import shlex
import socket
from collections.abc import Callable, Iterable, Iterator

from learnd import Client, Refusal
from learnd.cli import options, output, reviews, team
from learnd.cli.options import Args, Parser, Run
from learnd.launch import daemon as launcher
from learnd.launch import service
from learnd.launch.start import DAEMON
from learnd.setup import diagnosis
from learnd_proto import __version__, home
from learnd_proto.v1 import learnd_pb2 as pb

Checker = Callable[[Client], Iterable[pb.Check]]


def doctor_command(parser: Parser) -> Run:
    options.common(parser)

    def run(args: Args) -> int:
        checks = _gather(options.client(args))
        faults = sum(bool(check.fix) for check in checks)
        verdict = f"\n{output.count(faults, 'fault')}." if faults else "\nNo faults."
        output.report(args, {"healthy": not faults, "checks": checks}, [*_lines(checks), verdict])
        return int(faults > 0)

    return run


def _gather(client: Client) -> list[pb.Check]:
    checks = _checked("daemon", _daemon, client)
    checkers: dict[str, Checker] = {"permissions": _permissions, "service": _installed_service}
    if not checks[0].fix:
        checkers |= {
            "hooks": _hook_socket,
            "database": lambda client: client.diagnose().checks,
            "reviews": reviews.checks,
            "team": team.checks,
            "upkeep": _upkeep,
        }
    checkers["clients"] = lambda _: diagnosis.checks()
    for name, checker in checkers.items():
        # A damaged database fails every check that reads it, and is still one fault.
        known = {(check.name, check.fix) for check in checks}
        checks += [
            check
            for check in _checked(name, checker, client)
            if not (check.fix and ("database", check.fix) in known)
        ]
    return checks


def _checked(name: str, checker: Checker, client: Client) -> list[pb.Check]:
    try:
        with launcher.usable(client.home):
            checks = list(checker(client))
    except Refusal as refusal:
        checks = [pb.Check(detail="cannot be checked", fix=refusal.message)]
    return [pb.Check(name=each.name or name, detail=each.detail, fix=each.fix) for each in checks]


def _daemon(client: Client) -> Iterator[pb.Check]:
    running = client.hello()
    yield pb.Check(detail=f"pid {running.pid}, in {client.home}")
    fix = ""
    if launcher.is_older(__version__, than=running.version):
        fix = "Upgrade this copy of learnd, or remove it and use the newer one."
    yield pb.Check(
        name="versions", detail=f"client {__version__}, daemon {running.version}", fix=fix
    )


def _permissions(client: Client) -> Iterator[pb.Check]:
    folder = client.home
    if not os.path.isdir(folder):
        return  # The daemon's check has said why.
    status, quoted = os.stat(folder), shlex.quote(folder)
    if status.st_uid != os.getuid():
        fix = f"Run: sudo chown -R {os.getuid()} {quoted}"
        yield pb.Check(detail=f"another user owns {folder}", fix=fix)
    elif (mode := status.st_mode & 0o777) != 0o700:
        yield pb.Check(detail=f"{folder} has mode {mode:o}", fix=f"Run: chmod 700 {quoted}")
    elif closed := [
        name
        for name in sorted(os.listdir(folder))
        if name.startswith((home.DATABASE, home.LOG))
        and not os.access(os.path.join(folder, name), os.R_OK | os.W_OK)
    ]:
        detail = f"you cannot write {', '.join(closed)}"
        yield pb.Check(detail=detail, fix=f"Run: chmod -R u+rw {quoted}")
    else:
        yield pb.Check(detail="only you can open the home folder")


def _hook_socket(client: Client) -> Iterator[pb.Check]:
    """Hooks keep quiet when they fail, so nothing else would tell."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(5)
        if error := connection.connect_ex(home.socket_path(client.home, home.HOOK_SOCKET)):
            detail = f"{home.HOOK_SOCKET}: {os.strerror(error)}"
            yield pb.Check(detail=detail, fix="Run `learnd daemon stop`.")
        else:
            yield pb.Check(detail="their socket accepts connections")


def _installed_service(client: Client) -> Iterator[pb.Check]:
    manager, reinstall = service.manager(), "Run `learnd service install`."
    if not manager.serves(client.home):
        yield pb.Check(detail="none for this home; clients start the daemon")
    elif not manager.runs(DAEMON):
        yield pb.Check(detail=f"{manager.path} starts another copy", fix=reinstall)
    else:
        try:
            fix = "" if manager.pid() else reinstall
            detail = f"{manager.path} is {'not running' if fix else 'running'}"
        except service.ManagerError as error:
            detail, fix = str(error), "Use a login session, or run `learnd service uninstall`."
        yield pb.Check(detail=detail, fix=fix)


def _upkeep(client: Client) -> Iterator[pb.Check]:
    try:
        summary = client.upkeep_status().summary
    except Refusal:  # Outside a checkout. Any other cause is another check's to name.
        return
    detail = f"{summary.state}; {summary.held:,} of {output.count(summary.total, 'finding')} held"
    # While it is on, the held ones are being dealt with.
    is_fault = summary.message and summary.state in ("off", "stopped")
    fix = f"Run `{summary.command}`." if is_fault else ""
    yield pb.Check(detail=summary.message or detail, fix=fix)


def _lines(checks: list[pb.Check]) -> Iterator[str]:
    width = max(len(check.name) for check in checks)
    for check in checks:
        verdict = output.red("fault") if check.fix else output.green("ok   ")
        yield f"{verdict}  {check.name:<{width}}  {check.detail}"
        if check.fix:
            yield f"{'':{width + 9}}{output.ARROW} {check.fix}"
