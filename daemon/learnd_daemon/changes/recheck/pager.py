"""Pages through the findings held in a checkout, file by file, with each change once.

The first page fixes the order of the files. A finding comes with the first of its files, and a
file's digest with the last piece of its changes. What is confirmed meanwhile just drops out, and a
file that is edited while it spans two pages starts again.
"""

import secrets
from collections import OrderedDict, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

from msgspec.structs import replace

from learnd_daemon.changes import offers
from learnd_daemon.changes.branches import elsewhere
from learnd_daemon.changes.branches.elsewhere import Machine
from learnd_daemon.changes.recheck import pages
from learnd_daemon.changes.recheck.pages import Cited, Held, Page
from learnd_daemon.changes.review import reviewer as review
from learnd_daemon.changes.review.pieces import Change
from learnd_daemon.changes.review.reviewer import Reviewer, Target
from learnd_daemon.model import graphs, reasons
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.events import Source
from learnd_daemon.model.findings import Finding
from learnd_daemon.model.states import HELD, State
from learnd_daemon.workspaces.checkout import Checkout

_MOST_CURSORS = 64
_FETCHED_AHEAD = 40
# A file is split between pages only where keeping it whole would leave this much of one empty.
_MOST_WASTE = 1_000


class _Group(NamedTuple):
    """The findings held by one file or search. With no target: a conflict, or a lapsed review."""

    target: Target | None
    findings: list[Finding]


class _Plan(NamedTuple):
    """The groups of one recheck, in order."""

    groups: list[_Group]
    last: dict[Finding, int]
    """The place of each finding's last group."""
    elsewhere: int


class _Section(NamedTuple):
    """A group as it is shown: its new findings, and then its changes in single pieces."""

    items: list[Held | Change]
    vouched: dict[str, list[Source]]
    """The sources that each of its digests stands for."""


class _Place(NamedTuple):
    """Where a page begins."""

    plan: _Plan
    group: int = 0
    rest: _Section | None = None
    """What is left of that group, if it began on an earlier page."""
    waiting: frozenset[Finding] = frozenset()
    """The findings of earlier pages that have changes still to come."""


_cursors: WeakKeyDictionary[Checkout, OrderedDict[str, _Place]] = WeakKeyDictionary()


async def first_page(
    machine: Machine, checkout: Checkout, among: Iterable[Finding] | None, named: bool = False
) -> Page:
    """`among` keeps to some findings. Those that are `named` are shown even if since corrected."""
    await checkout.sweep()
    if among is None:
        among = checkout.index.findings_in(HELD)
    held = [finding for finding in dict.fromkeys(among) if checkout.index.state(finding).held]
    foreign = await elsewhere.among(machine, checkout, held)
    ours = [finding for finding in held if finding not in foreign]
    if not named:
        corrected = _corrected(checkout, ours)
        ours = [finding for finding in ours if finding not in corrected]
    return await _Pager(machine, checkout, _Place(_plan(checkout, ours, len(foreign)))).page()


async def next_page(machine: Machine, checkout: Checkout, cursor: str) -> Page:
    place = _cursors.get(checkout, OrderedDict()).get(cursor.strip())
    if place is None:
        raise Refusal(
            Code.INVALID_ARGUMENT,
            "That cursor is not from a recent recheck of this checkout. Start again without it: "
            "what was confirmed will not come back.",
        )
    await checkout.sweep()
    return await _Pager(machine, checkout, place).page()


def _is_stale(checkout: Checkout, finding: Finding) -> bool:
    return checkout.index.state(finding) is State.STALE


def _corrected(checkout: Checkout, held: list[Finding]) -> set[Finding]:
    """The stale ones that another of them corrects. Confirming both would only make a conflict."""
    predecessors = checkout.ledger.relations.predecessors
    heirs = [finding for finding in held if finding in predecessors]
    corrected: set[Finding] = set()
    # Corrections can lead in a circle, and then the newest has the last word.
    for heir in sorted(heirs, key=lambda finding: -finding.evidence[0].at):
        if heir not in corrected:
            corrected |= graphs.reach([heir], predecessors) - {heir}
    return {finding for finding in corrected if _is_stale(checkout, finding)}


def _plan(checkout: Checkout, findings: list[Finding], left_out: int) -> _Plan:
    judge, usage = checkout.judge, checkout.workspace.usage
    uses = {finding: usage.of(finding).given for finding in findings}
    by_target: dict[Target, _Group] = {}
    groups: list[_Group] = []
    paired: set[Finding] = set()
    for finding in sorted(findings, key=lambda finding: -uses[finding]):
        if not _is_stale(checkout, finding):
            if finding not in paired:
                groups.append(_Group(None, [finding, *judge.partners(finding)]))
                paired.update(groups[-1].findings)
            continue
        targets = {Target(s.path, s.search): 0 for s in judge.changed(judge.evidence(finding))}
        for target in targets:
            by_target.setdefault(target, _Group(target, [])).findings.append(finding)
        if not targets:
            groups.append(_Group(None, [finding]))

    def rank(group: _Group) -> tuple[int, int]:
        return -sum(uses.get(finding, 0) for finding in group.findings), -len(group.findings)

    ordered = list(_with_relatives(sorted([*by_target.values(), *groups], key=rank)))
    last = {finding: place for place, group in enumerate(ordered) for finding in group.findings}
    return _Plan(ordered, last, left_out)


def _with_relatives(groups: list[_Group]) -> Iterator[_Group]:
    """Each group, followed by the other files of its findings, so that those wait only briefly."""
    places = defaultdict(list)
    for place, group in enumerate(groups):
        for finding in group.findings:
            places[finding].append(place)
    done = set()
    for start in range(len(groups)):
        queue = deque([start])
        while queue:
            if (place := queue.popleft()) not in done:
                done.add(place)
                yield groups[place]
                queue += sorted({p for f in groups[place].findings for p in places.pop(f, ())})


class _Pager:
    """Fills one page."""

    def __init__(self, machine: Machine, checkout: Checkout, start: _Place) -> None:
        self._checkout = checkout
        self._reviewer = Reviewer(checkout, machine.parser)
        self._start = start
        self._plan = start.plan
        self._page = Page(len(start.plan.last), start.plan.elsewhere, len(start.waiting))
        self._listed = set(start.waiting)

    async def page(self) -> Page:
        number, rest = self._start.group, await self._resumed()
        while number < len(self._plan.groups):
            if (number - self._start.group) % _FETCHED_AHEAD == 0:
                await self._fetch(self._plan.groups[number : number + _FETCHED_AHEAD])
            section = rest or await self._section(number)
            if not (rest or self._has_room(section, self._plan.groups[number])):
                break
            if rest := self._fill(section):
                break
            number += 1
        return self._finish(number, rest)

    async def _resumed(self) -> _Section | None:
        """The rest of the group that the last page ended in, or None to begin that group anew."""
        rest = self._start.rest
        for last in (i for i in (rest.items if rest else ()) if isinstance(i, Change) and i.digest):
            if last.digest != await self._reviewer.digest(Target(last.path, last.search)):
                return None
        return rest

    async def _fetch(self, groups: Sequence[_Group]) -> None:
        judge = self._checkout.judge
        await self._reviewer.fetch(
            source
            for group in groups
            for finding in group.findings
            if finding.live
            for source in judge.evidence(finding).sources
            if group.target == (source.path, "")
        )

    async def _section(self, number: int) -> _Section:
        group, state = self._plan.groups[number], self._checkout.index.state
        if group.target is None:
            # The other side of a conflict may be a correction, in any state.
            shown = [f for f in group.findings if f.live and state(group.findings[0]).held]
            return _Section([await self._held(finding) for finding in shown], {})
        stale = [finding for finding in group.findings if _is_stale(self._checkout, finding)]
        section = _Section([await self._held(f) for f in stale if f not in self._listed], {})
        changed = [doubt for f in stale for doubt in await self._reviewer.doubts(f, group.target)]
        for target, doubts in review.by_target(changed).items():
            batches = review.by_recorded_text(doubts)
            changes = await self._reviewer.changes(target, batches, own_first=self._page.total == 1)
            pieces = [replace(c, pieces=[p], digest="") for c in changes for p in c.pieces]
            if digest := changes[-1].digest:
                section.vouched.setdefault(digest, []).extend(doubt.source for doubt in doubts)
            section.items.extend([*pieces[:-1], replace(pieces[-1], digest=digest)])
        return section

    async def _held(self, finding: Finding) -> Held:
        judge, state = self._checkout.judge, self._checkout.index.state(finding)
        claim, evidence = finding.claim, judge.evidence(finding)
        held = Held(finding.id, claim.topic, claim.statement, state.word, True, [])
        if state is State.CONFLICT:
            held.partner_ids = tuple(partner.id for partner in judge.partners(finding))
        doubts = await self._reviewer.doubts(finding)
        moved = {(doubt.source.path, doubt.source.symbol): doubt.move for doubt in doubts}
        for source in evidence.sources:
            # With no diff to go by, the judge of a conflict needs to know where to read.
            lines = judge.lines(source) if held.partner_ids else None
            cited = Cited(source.path, source.symbol, lines, source.search)
            if move := moved.get((source.path, source.symbol)):
                cited.moved_to, cited.renamed_to = move.differences(source)
            held.sources.append(cited)
        # Mostly the changes say why it is held, and better.
        if not doubts or evidence.citations:
            held.reason = reasons.short(judge, finding, state)
        elif lost := [d.source for d in doubts if self._reviewer.is_lost(d)]:
            held.reason = f"{lost[0].symbol or lost[0].path} is gone. {pages.CITE_ANEW}"
        return held

    def _has_room(self, section: _Section, group: _Group) -> bool:
        """Whether to begin the section on this page."""
        page, needed = self._page, 0
        if page.is_empty or (group.target and page.room > _MOST_WASTE):
            return True
        for item in section.items:
            needed += pages.cost_alone(item)
            if needed > page.room:
                return False
        return True

    def _fill(self, section: _Section) -> _Section | None:
        """Add as much as fits. Gives what is left over."""
        page, checkout = self._page, self._checkout
        for place, item in enumerate(section.items):
            if isinstance(item, Held) and self._state(item.id).word != item.state:
                continue
            if page.cost(item) > page.room and not page.is_empty:
                return section._replace(items=section.items[place:])
            page.add(item)
            if isinstance(item, Held):
                self._listed.add(checkout.ledger.by_id[item.id])
            elif item.digest and not item.search:
                offers.note(checkout, item.digest, section.vouched[item.digest])
        return None

    def _state(self, id_: str) -> State:
        return self._checkout.index.state(self._checkout.ledger.by_id[id_])

    def _finish(self, number: int, rest: _Section | None) -> Page:
        page, plan, checkout = self._page, self._plan, self._checkout
        listed = [finding for finding in self._listed if _is_stale(checkout, finding)]
        waiting = frozenset(finding for finding in listed if plan.last[finding] >= number)
        page.completed = sorted(f.id for f in self._start.waiting.intersection(listed) - waiting)
        for held in page.findings:
            held.next_step = pages.WAIT * (checkout.ledger.by_id[held.id] in waiting)
        if number < len(plan.groups):
            cursors = _cursors.setdefault(checkout, OrderedDict())
            page.next_cursor = secrets.token_hex(4)
            cursors[page.next_cursor] = _Place(plan, number, rest, waiting)
            if len(cursors) > _MOST_CURSORS:
                cursors.popitem(last=False)
        return page
