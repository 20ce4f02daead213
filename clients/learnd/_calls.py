"""The calls about findings and checkouts. `learnd.proto` describes every field of their replies."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from learnd._method import Base, method
from learnd._review_calls import gh_environment
from learnd_proto.v1 import learnd_pb2 as pb
from learnd_proto.v1 import recheck_pb2

Path = str | os.PathLike[str]
Source = Path | Mapping[str, Any] | pb.Source
"""`path`, `path::symbol`, `path:10-40`, `{path, symbol?, lines?, digest?, quote?}`, or
`{path, search}`."""


def _paths(paths: Path | Iterable[Path]) -> list[str]:
    given: Iterable[Path] = [paths] if isinstance(paths, str | os.PathLike) else paths
    return [os.fspath(path) for path in given]


def _texts(texts: Iterable[str]) -> Iterable[str]:
    return [texts] if isinstance(texts, str) else texts


def _sources(sources: Iterable[Source]) -> list[pb.Source]:
    given = [sources] if isinstance(sources, str | Mapping) else sources
    return [_source(source) for source in given]


def _source(source: Source) -> pb.Source:
    if isinstance(source, str | os.PathLike):
        return pb.Source(path=os.fspath(source))
    try:
        return source if isinstance(source, pb.Source) else pb.Source(**source)
    except TypeError:
        raise ValueError(
            "a source's `lines` are two numbers, and its other fields strings"
        ) from None


class Calls(Base):
    """The part of both clients that is about findings and checkouts."""

    @method("Learnd/Hello", pb.HelloReply)
    @staticmethod
    def hello() -> pb.HelloRequest:
        """The daemon's version and pid."""
        return pb.HelloRequest()

    @method("Learnd/Diagnose", pb.DiagnoseReply)
    @staticmethod
    def diagnose() -> pb.DiagnoseRequest:
        """The daemon's checks of its database and watchers."""
        return pb.DiagnoseRequest()

    @method("Learnd/Context", pb.ContextReply)
    @staticmethod
    def context(
        intent: str = "",
        *,
        paths: Iterable[Path] = (),
        scope: str = "",
        max_tokens: int = 0,
        with_text: bool = False,
        ids: Iterable[str] = (),
        explain: bool = False,
        explain_ids: Iterable[str] = (),
    ) -> pb.ContextRequest:
        """The current findings that help with `intent`: a few in full, and more by topic.

        `ids` gives those findings in full. `explain` says why the answer is as it is.
        """
        return pb.ContextRequest(
            intent=intent[:8_000],
            paths=_paths(paths),
            scope=scope,
            max_tokens=min(max_tokens, 2**31),
            with_text=with_text,
            ids=_texts(ids),
            explain=explain,
            explain_ids=_texts(explain_ids),
        )

    @method("Learnd/Record", pb.WriteReply)
    @staticmethod
    def record(
        topic: str,
        statement: str,
        sources: Iterable[Source],
        *,
        cues: Iterable[str] = (),
        read_since: float = 0,
        as_is: bool = False,
        category: str = "",
        scope: str = "",
        replaces_id: str = "",
        contradicts_id: str = "",
        agrees_id: str = "",
        citations: Iterable[Mapping[str, Any] | pb.Citation] = (),
        if_version: str = "",
    ) -> pb.RecordRequest:
        """Record a finding, or correct `replaces_id`.

        A source without a digest or quote needs `read_since`, the `time.time()` before you read
        it, or `as_is`, which vouches for the files as they are now.
        """
        cited: list[Any] = list(citations)
        return pb.RecordRequest(
            topic=topic,
            statement=statement,
            sources=_sources(sources),
            proof=pb.Proof(read_since_ns=int(read_since * 1e9), as_is=as_is),
            cues=_texts(cues),
            category=category,
            scope=scope,
            replaces_id=replaces_id,
            contradicts_id=contradicts_id,
            agrees_id=agrees_id,
            citations=cited,
            if_version=if_version,
            gh_environment=gh_environment() if cited else None,
        )

    @method("Learnd/Confirm", pb.WriteReply)
    @staticmethod
    def confirm(
        id: str = "",
        sources: Iterable[Source] = (),
        *,
        as_is: bool = False,
        ids: Iterable[str] = (),
        cues: Iterable[str] = (),
    ) -> pb.ConfirmRequest:
        """Say that a finding is true of today's code. Changed sources need a digest or a quote.

        With `ids` in place of `id`, each is reported on in the reply's `outcomes`.
        """
        return pb.ConfirmRequest(
            id=id, sources=_sources(sources), as_is=as_is, ids=_texts(ids), cues=_texts(cues)
        )

    @method("Rechecks/Recheck", recheck_pb2.RecheckReply)
    @staticmethod
    def recheck(
        *,
        ids: Iterable[str] = (),
        paths: Iterable[Path] = (),
        cursor: str = "",
        with_text: bool = False,
    ) -> recheck_pb2.RecheckRequest:
        """A page of the findings held here, with each change that holds them."""
        return recheck_pb2.RecheckRequest(
            ids=_texts(ids), paths=_paths(paths), cursor=cursor, with_text=with_text
        )

    @method("Rechecks/PlanRecheck", recheck_pb2.PlanRecheckReply)
    @staticmethod
    def plan_recheck(
        *,
        ids: Iterable[str] = (),
        paths: Iterable[Path] = (),
        characters: int = 0,
        findings: int = 0,
        batches: int = 0,
    ) -> recheck_pb2.PlanRecheckRequest:
        """The findings held here, in batches that each suit one conversation."""
        return recheck_pb2.PlanRecheckRequest(
            ids=_texts(ids),
            paths=_paths(paths),
            characters=characters,
            findings=findings,
            batches=batches,
        )

    @method("Rechecks/Review", recheck_pb2.ReviewReply)
    @staticmethod
    def review(id: str, *, with_text: bool = False) -> recheck_pb2.ReviewRequest:
        """What became of one finding's sources, row by row, and what can be done about it."""
        return recheck_pb2.ReviewRequest(id=id, with_text=with_text)

    @method("Learnd/Resolve", pb.WriteReply)
    @staticmethod
    def resolve(id: str, other_id: str, verdict: str) -> pb.ResolveRequest:
        """Give a verdict on two findings: `agree`, `distinct` or `contradict`."""
        return pb.ResolveRequest(id=id, other_id=other_id, verdict=verdict)

    @method("Learnd/Retract", pb.WriteReply)
    @staticmethod
    def retract(id: str) -> pb.RetractRequest:
        """Erase one of your findings, for good."""
        return pb.RetractRequest(id=id)

    @method("Learnd/Inspect", pb.InspectReply)
    @staticmethod
    def inspect(
        id: str = "",
        *,
        state: str = "",
        scope: str = "",
        cursor: str = "",
        page_size: int = 0,
        brief: bool = False,
        sort: str = "",
    ) -> pb.InspectRequest:
        """One finding with its history and diffs, or a page of findings in any state."""
        return pb.InspectRequest(
            id=id,
            state=state,
            scope=scope,
            cursor=cursor,
            page_size=page_size,
            brief=brief,
            sort=sort,
        )

    @method("Learnd/Status", pb.StatusReply)
    @staticmethod
    def status(*, all: bool = False) -> pb.StatusRequest:
        """Counts, held findings, and the health of the watcher and of sync."""
        return pb.StatusRequest(all=all)

    @method("Learnd/Impact", pb.ImpactReply)
    @staticmethod
    def impact(
        paths: Iterable[Path] = (), *, diff: str = "", markdown: bool = False
    ) -> pb.ImpactRequest:
        """The findings that rest on `paths`, or that a diff makes stale."""
        return pb.ImpactRequest(paths=_paths(paths), diff=diff, markdown=markdown)

    @method("Learnd/Export", pb.ExportReply)
    @staticmethod
    def export_events(cursor: str = "") -> pb.ExportRequest:
        """A page of the workspace's events, one JSON line each."""
        return pb.ExportRequest(cursor=cursor)

    @method("Learnd/Import", pb.ImportReply)
    @staticmethod
    def import_events(
        lines: Iterable[str], first_line: int = 1, *, mine: bool = False
    ) -> pb.ImportRequest:
        """Add exported lines, up to 4 MiB of them a call. Bad ones are reported by number.

        `mine` says that the export is your own, so that you can retract its findings.
        """
        return pb.ImportRequest(lines=lines, first_line=first_line, mine=mine)

    @method("Learnd/AddCheckout", pb.Checkout)
    @staticmethod
    def add_checkout(mode: str = "", *, join: str = "") -> pb.AddCheckoutRequest:
        """Register this folder, and perhaps set its mode: `on`, `no-hooks` or `off`.

        `join` moves it to another workspace, named by its id or by a folder in it.
        """
        return pb.AddCheckoutRequest(mode=mode, join=join)

    @method("Learnd/ListCheckouts", pb.ListCheckoutsReply)
    @staticmethod
    def list_checkouts() -> pb.ListCheckoutsRequest:
        """Every registered checkout."""
        return pb.ListCheckoutsRequest()

    @method("Learnd/RemoveCheckout", pb.Checkout)
    @staticmethod
    def remove_checkout() -> pb.RemoveCheckoutRequest:
        """Stop watching this checkout. Its findings stay."""
        return pb.RemoveCheckoutRequest()
