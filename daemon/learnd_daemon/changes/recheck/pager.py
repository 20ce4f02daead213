"""Pages through held findings, each after those of its changes that were not shown before.

The first page fixes the order. What is confirmed meanwhile just drops out, and the changes of a
file that is edited meanwhile are shown anew. A finding is on one page with its new changes unless
they are longer than a page, which then ends between two definitions if it can.
"""

import secrets
from collections import OrderedDict
from collections.abc import Hashable
from itertools import groupby
from typing import NamedTuple

from learnd_daemon.changes.recheck import sections
from learnd_daemon.changes.recheck.pages import Page
from learnd_daemon.changes.recheck.sections import Section
from learnd_daemon.changes.recheck.selection import Selection, in_reading_order
from learnd_daemon.changes.review.reviewer import Reviewer
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.workspaces.checkout import Checkout

_MOST_CURSORS = 64


class _Place(NamedTuple):
    """Where a page begins."""

    selection: Selection
    position: int = 0
    shown: frozenset[Hashable] = frozenset()
    """The changes, and the ids of the findings, that earlier pages had."""


class _Cursors(OrderedDict[str, _Place]):
    """One checkout's, oldest first."""


async def first_page(checkout: Checkout, selection: Selection) -> Page:
    ordered = selection._replace(findings=in_reading_order(checkout, selection.findings))
    return await _page(checkout, _Place(ordered))


async def next_page(checkout: Checkout, cursor: str) -> Page:
    place = checkout.part(_Cursors).get(cursor.strip())
    if place is None:
        raise Refusal(
            Code.INVALID_ARGUMENT,
            "That cursor is not from a recent recheck of this checkout. Start again without it: "
            "what was confirmed will not come back.",
        )
    await checkout.sweep()
    return await _page(checkout, place)


async def _page(checkout: Checkout, start: _Place) -> Page:
    findings, elsewhere = start.selection
    position, shown = start.position, set(start.shown)
    page = Page(len(findings), elsewhere, is_explained=position > 0)
    async for section in sections.of_each(Reviewer(checkout), findings[position:]):
        if findings[position].id not in shown and not _fill(page, section, shown):
            cursors = checkout.part(_Cursors)
            page.next_cursor = secrets.token_hex(4)
            cursors[page.next_cursor] = _Place(start.selection, position, frozenset(shown))
            if len(cursors) > _MOST_CURSORS:
                cursors.popitem(last=False)
            break
        position += 1
    return page


def _fill(page: Page, section: Section, shown: set[Hashable]) -> bool:
    """Add as much of the section as belongs on this page. Gives whether that is all of it."""
    new = [piece for piece in section.pieces if not piece.changes <= shown]
    if page.must_wait([*new, *section.statements]):
        return False
    for _, run in groupby(new, lambda piece: (piece.heading, piece.title)):
        if page.must_wait(definition := list(run)):
            return False
        for piece in definition:
            if page.must_wait([piece]):
                return False
            page.add(piece)
            shown |= piece.changes
    if page.must_wait(section.statements):
        return False
    for statement in section.statements:
        page.add(statement)
        shown.add(statement.id)
    for exhibit in section.exhibits:
        page.vouch_for(exhibit)
    return True
