"""Decides whose words count as the team's. Searching and citing apply the same rules."""

import json
import re
from collections.abc import Mapping
from enum import StrEnum

from learnd_daemon.reviews.project import Project
from learnd_daemon.reviews.pulls import Authored, Comment, Pull, PullId

_TEAM = {"OWNER", "MEMBER", "COLLABORATOR"}
# An Enterprise Managed User's login ends in "_" and the enterprise's short code.
_BOT_LOGIN = re.compile(r"(?:\[bot\]|-(?:ro)?bot(?:_[a-z0-9]+)?)$", re.IGNORECASE)


class Exclusion(StrEnum):
    """Why a comment is left out."""

    BOT = "bot"
    EXTERNAL = "external"
    DISMISSED = "dismissed"
    PENDING = "pending"
    HIDDEN = "hidden"
    DELETED_ACCOUNT = "deleted_account"


def of_author(pull: Pull, written: Authored) -> Exclusion | None:
    author = written.author
    # A mannequin stands in for an account that an import could not match.
    if author is None or author.login == "ghost" or author.kind == "Mannequin":
        return Exclusion.DELETED_ACCOUNT
    if author.kind == "Bot" or _BOT_LOGIN.search(author.login):
        return Exclusion.BOT
    if written.author_association in _TEAM or author.login in pull.team:
        return None
    return Exclusion.EXTERNAL


def of_comment(pull: Pull, comment: Comment) -> Exclusion | None:
    if "PENDING" in (comment.state, comment.review.state):
        return Exclusion.PENDING
    if comment.review.state == "DISMISSED":
        return Exclusion.DISMISSED
    if comment.is_minimized or comment.review.is_minimized:
        return Exclusion.HIDDEN
    return of_author(pull, comment)


async def find_team(project: Project, pulls: Mapping[PullId, Pull]) -> bool:
    """Fills in each one's `team`. False if GitHub refused to say whether some author is a member.

    GitHub shows a private member of the organisation as a mere contributor. Being able to push or
    merge shows otherwise, and so does asking the organisation.
    """
    doubts: dict[tuple[str, str], list[Pull]] = {}
    for (repository, _), pull in pulls.items():
        pushers = [c.author for c in pull.everything() if c.review.author_can_push_to_repository]
        pull.team = {actor.login for actor in (pull.merged_by, *pushers) if actor}
        for written in (pull, *pull.everything()) if repository.in_organisation else ():
            if written.author and of_author(pull, written) is Exclusion.EXTERNAL:
                doubts.setdefault((repository.owner, written.author.login), []).append(pull)
    fields = [
        f'user(login: {json.dumps(login)}) {{ organization(login: "{owner}") {{ id }} }}'
        for owner, login in doubts
    ]
    is_sure = True
    for (owner, login), answer in zip(doubts, await project.ask("Members", fields), strict=True):
        if answer.problem and answer.problem.type in ("FORBIDDEN", "INSUFFICIENT_SCOPES"):
            is_sure = False
        elif answer.get("organization"):
            for pull in doubts[owner, login]:
                pull.team.add(login)
    return is_sure
