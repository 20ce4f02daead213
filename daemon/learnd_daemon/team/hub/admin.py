"""The operator's commands. They act on the database, so they work whether or not a hub runs."""

import time
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from learnd_daemon.model import events, retracting
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.ledger import Ledger
from learnd_daemon.model.text import quoted
from learnd_daemon.team import protocol
from learnd_daemon.team.hub import log, members
from learnd_daemon.team.hub.sqlite import Sqlite
from learnd_daemon.team.hub.storage import Storage, Transaction

Options = Mapping[str, Any]
Report = tuple[dict[str, object], str]
"""What a command prints with --json, and without."""

_TOKEN_ID = f"substr(hash, 1, {members.ID_CHARS})"
_OF_MEMBER = "workspace = ? AND member = ?"


async def invite(storage: Storage, options: Options) -> Report:
    workspace, member = _names(options)
    token = await storage.run(lambda tx: members.invite(tx, workspace, member))
    id_ = members.hashed(token)[: members.ID_CHARS]
    return (
        {"workspace": workspace, "member": member, "token": token, "token_id": id_},
        f"A token for {member} in {workspace}. It is shown only now:\n\n  {token}\n\n"
        f"In a checkout, {member} runs `learnd team join HOST:PORT` and pastes it.",
    )


async def revoke(storage: Storage, options: Options) -> Report:
    workspace, member = _names(options)
    wanted = None if options["token_id"] is None else options["token_id"].strip().lower()

    def work(tx: Transaction) -> int:
        log.Writer(tx, workspace)  # With its lock, no push of theirs commits after this does.
        is_valid = _tokens(tx, workspace, member)
        if wanted is not None and wanted not in is_valid:
            raise Refusal(Code.NOT_FOUND, f"{member} has no such token. See `learnd hub members`.")
        ids = [id_ for id_ in is_valid if is_valid[id_] and wanted in (None, id_)]
        update = f"UPDATE tokens SET revoked_at = ? WHERE {_OF_MEMBER} AND {_TOKEN_ID} = ?"
        tx.each(update, [(int(time.time()), workspace, member, id_) for id_ in ids])
        tx.announce(workspace)
        return len(ids)

    count = await storage.run(work)
    return (
        {"workspace": workspace, "member": member, "revoked": count},
        f"Revoked {count} of {member}'s tokens for {workspace}. Their findings stay.",
    )


async def members_(storage: Storage, options: Options) -> Report:
    wanted = options["workspace"] and protocol.name(options["workspace"], "workspace")
    query = (
        f"SELECT workspace, member, {_TOKEN_ID}, created_at, revoked_at FROM tokens"
        " ORDER BY workspace, member, created_at"
    )
    rows = [
        (workspace, member, id_, _date(created), _date(revoked))
        for workspace, member, id_, created, revoked in await storage.run(lambda t: t.query(query))
        if not wanted or workspace == wanted
    ]
    if not rows:
        return {"members": []}, f"No members in {storage.name}. Add one with `learnd hub invite`."
    fields = "workspace", "member", "token_id", "created_at", "revoked_at"
    table = [("WORKSPACE", "MEMBER", "TOKEN ID", "INVITED", "REVOKED"), *rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
    return {"members": [dict(zip(fields, row, strict=True)) for row in rows]}, "\n".join(lines)


async def retract(storage: Storage, options: Options) -> Report:
    """For a member who can no longer do so."""
    workspace, member = _names(options)

    def work(tx: Transaction) -> list[str]:
        writer = log.Writer(tx, workspace)
        if any(_tokens(tx, workspace, member).values()):
            raise Refusal(
                Code.NOT_AUTHOR,
                f"{member} is still a member, and only they can retract their findings. "
                "Ask them, or run `learnd hub revoke` first.",
            )
        ledger, now = Ledger(), time.time_ns() // 1_000_000
        ledger.load(events.decode(body) for (body,) in writer.where("author", [member], "body"))
        chosen = ledger.findings if options["all"] else map(ledger.find, options["ids"])
        retractions = {
            finding.id: retracting.retraction(finding.record, finding.claim, now, by_operator=True)
            for finding in chosen
            if finding.record and finding.live
        }
        writer.append(list(retractions.values()))
        return list(retractions)

    ids = await storage.run(work)
    await storage.scrub()
    return {"retracted": ids}, f"Retracted {len(ids):,} of {member}'s findings."


async def backup(storage: Storage, options: Options) -> Report:
    if not isinstance(storage, Sqlite):
        raise Refusal(Code.INVALID_ARGUMENT, "This hub is on PostgreSQL. Back it up with pg_dump.")
    await storage.back_up(options["file"])
    return {"file": options["file"]}, f"Copied {storage.name} to {options['file']}."


COMMANDS = {
    "invite": invite,
    "revoke": revoke,
    "members": members_,
    "retract": retract,
    "backup": backup,
}


def _names(options: Options) -> tuple[str, str]:
    workspace = protocol.name(options["workspace"], "workspace")
    return workspace, protocol.name(options["member"], "member")


def _tokens(tx: Transaction, workspace: str, member: str) -> dict[str, bool]:
    """By id, whether each of the member's tokens is valid."""
    query = f"SELECT {_TOKEN_ID}, revoked_at IS NULL FROM tokens WHERE {_OF_MEMBER}"
    if rows := tx.query(query, workspace, member):
        return dict(rows)
    raise Refusal(
        Code.NOT_FOUND, f"{workspace} has no member {quoted(member)}. See `learnd hub members`."
    )


def _date(second: int | None) -> str:
    return "" if second is None else datetime.fromtimestamp(second, UTC).isoformat()
