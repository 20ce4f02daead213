"""Who may use a workspace. A token is 256 random bits, and only its hash is kept."""

import hashlib
import secrets
import time
from typing import NamedTuple

from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.team.hub.storage import Transaction
from learnd_daemon.team.protocol import TOKEN_PREFIX

ID_CHARS = 8
"""To the operator, a token goes by the start of its hash."""


class Member(NamedTuple):
    """Whose a valid token is."""

    workspace: str
    name: str
    team: str
    token_hash: str


def unknown_token() -> Refusal:
    return Refusal(
        Code.NOT_AUTHOR,
        "The hub does not know this token, or it was revoked. Ask the hub's operator for a new "
        "one, and run `learnd team join` with it.",
    )


def identify(tx: Transaction, token: str) -> Member:
    for row in tx.query(
        "SELECT workspace, member, team, hash FROM tokens JOIN workspaces ON name = workspace"
        " WHERE hash = ? AND revoked_at IS NULL",
        hashed(token),
    ):
        return Member(*row)
    raise unknown_token()


def valid_hashes(tx: Transaction, workspace: str) -> set[str]:
    query = "SELECT hash FROM tokens WHERE workspace = ? AND revoked_at IS NULL"
    return {hash_ for (hash_,) in tx.query(query, workspace)}


def invite(tx: Transaction, workspace: str, member: str) -> str:
    """A new token. The member's others stay valid."""
    tx.query(
        "INSERT INTO workspaces VALUES (?, ?, ?, 0) ON CONFLICT DO NOTHING",
        workspace,
        secrets.token_hex(16),
        secrets.token_bytes(32),
    )
    token = TOKEN_PREFIX + secrets.token_hex(32)
    row = hashed(token), workspace, member, int(time.time())
    tx.query("INSERT INTO tokens VALUES (?, ?, ?, ?, NULL)", *row)
    return token


def hashed(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
