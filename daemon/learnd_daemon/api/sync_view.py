"""How sharing stands, on the wire."""

from datetime import UTC, datetime

from apsw import Connection

from learnd_daemon.store import outbox, teams
from learnd_daemon.store.checkouts import Registration
from learnd_daemon.workspaces.checkout import Checkout
from learnd_daemon.workspaces.sharing import Sharing
from learnd_proto.v1 import learnd_pb2 as pb


async def of_checkout(checkout: Checkout) -> pb.Sync | None:
    """None outside a team."""
    sharing, run = checkout.workspace.sharing, checkout.workspace.database.run
    return await run(read, sharing, checkout.entry) if sharing else None


def read(db: Connection, sharing: Sharing, entry: Registration | None) -> pb.Sync:
    state, problem = sharing.state(db, entry)
    waiting, since = outbox.backlog(db, sharing.workspace)
    return pb.Sync(
        hub=sharing.membership.access.hub,
        workspace=sharing.membership.name,
        member=sharing.member,
        state=state,
        problem=problem,
        waiting=waiting,
        waiting_since=datetime.fromtimestamp(since, UTC).isoformat() if waiting else "",
        set_aside=teams.lately_set_aside(db, sharing.workspace),
    )
