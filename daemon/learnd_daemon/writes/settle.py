"""The writes that need no evidence: a verdict on a pair, and a retraction."""

from learnd_daemon.model import authoring, retracting
from learnd_daemon.model.events import Event
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.retracting import Retraction
from learnd_daemon.workspaces.checkout import Checkout
from learnd_daemon.writes.written import Written, store


async def resolve(checkout: Checkout, id_: str, other_id: str, word: str) -> Written:
    verdict, ledger = authoring.verdict(word), checkout.ledger
    finding, other = ledger.find(id_), ledger.find(other_id)
    made: list[Event] = []

    async def decide() -> list[Event]:
        actor, said = checkout.workspace.actor(), authoring.live(finding).claim.statement_hash
        pair = [authoring.as_the_team_has_it(ledger, authoring.live(f)) for f in (finding, other)]
        ours, theirs = pair if pair[0] is not pair[1] else (finding, other)
        # A contradiction names the evidence that matches here, so that must be true of the disk.
        await checkout.gated(lambda gate: (gate.state(ours), gate.state(theirs)))
        made.append(authoring.relate(actor, checkout.judge, ours.id, said, theirs, verdict))
        return made

    notes = await store(checkout, decide)
    return Written("related", finding, notes, [made[0].id])


async def plan_retraction(checkout: Checkout, finding: Finding) -> Retraction:
    workspace, ledger = checkout.workspace, checkout.ledger
    affected = ledger.dependents(ledger.families.members(finding))
    await checkout.gated(lambda gate: list(map(gate.state, affected)))
    made = retracting.retract(ledger, finding, workspace.names, workspace.actor().at)
    return retracting.foresee(checkout.judge, finding, made)


async def retract(checkout: Checkout, id_: str) -> Written:
    finding, plans = checkout.ledger.find(id_), list[Retraction]()

    async def decide() -> list[Event]:
        plans.append(await plan_retraction(checkout, finding))
        return plans[0].events

    waiting = await store(checkout, decide)
    return Written("retracted", finding, retracting.notes(plans[0]) + waiting)
