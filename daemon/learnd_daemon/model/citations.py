"""A review comment that a finding cites: where it is and a digest, never its text."""

from msgspec import Struct


class Citation(Struct, frozen=True, forbid_unknown_fields=True):
    repository: str
    """`HOST/OWNER/NAME`."""
    pull: int
    comment: str
    """The comment's anchor on the pull request's page, such as `discussion_r123`."""
    digest: str
    """`sha256:HEX` of the comment's text."""

    @property
    def link(self) -> str:
        return f"https://{self.repository}/pull/{self.pull}#{self.comment}"


class Lapse(Struct, frozen=True):
    """What a later read of GitHub showed to have happened to a citation."""

    reason: str
    """`edited`, `deleted` or `dismissed`."""
    digest: str = ""
    """The digest of the edited text."""
