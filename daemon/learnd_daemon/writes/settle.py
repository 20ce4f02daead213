"""The writes that need no evidence: a verdict on a pair, and a retraction."""

from learnd_daemon.model import authoring, retracting
from learnd_daemon.model.events import Event
from learnd_daemon.model.findings import Finding
from learnd_daemon.workspaces.checkout import Checkout
from learnd_daemon.writes.written import Written, store


async def resolve(checkout: Checkout, id_: str, other_id: str, word: str) -> Written:
    verdict, ledger = authoring.verdict(word), checkout.ledger
    finding, other = ledger.find(id_), ledger.find(other_id)

    async def decide() -> list[Event]:
        await checkout.state(finding)
        await checkout.state(other)
        actor, judge = checkout.workspace.actor(), checkout.judge
        said = authoring.live(finding).claim
        pair = [authoring.as_the_team_has_it(ledger, authoring.live(f)) for f in (finding, other)]
        ours, theirs = pair if pair[0] is not pair[1] else (finding, other)
        return [authoring.relate(actor, judge, ours.id, said.statement_hash, theirs, verdict)]

    return Written("related", finding, await store(checkout, decide))


async def retract(checkout: Checkout, id_: str) -> Written:
    workspace, finding = checkout.workspace, checkout.ledger.find(id_)
    copies: list[Finding] = []

    async def decide() -> list[Event]:
        copies.extend(retracting.copies(workspace.ledger, finding))
        return retracting.retract(workspace.ledger, finding, workspace.names, workspace.actor().at)

    waiting = await store(checkout, decide)
    return Written("retracted", finding, retracting.notes(copies) + waiting)
