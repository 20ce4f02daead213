"""A connection to a hub. Every failure is a `Refusal`, and nothing the hub says is shown raw."""

import asyncio
import contextlib
import ssl
from collections.abc import AsyncIterator, Iterator, Sequence

import grpc

from learnd_daemon.model import events
from learnd_daemon.model.errors import Code, Refusal
from learnd_daemon.model.text import clean
from learnd_daemon.store.teams import Access, Membership
from learnd_daemon.team import protocol
from learnd_proto.framing import inert
from learnd_proto.v1 import hub_pb2
from learnd_proto.v1.hub_pb2_grpc import HubStub

_CONNECT_SECONDS = 10.0
_SILENCE_SECONDS = 3 * protocol.HEARTBEAT


def access(hub: str, token: str, tls: bool, ca: bytes) -> Access:
    """What the user gave, checked."""
    address = protocol.address(hub)
    # As it is pasted: in quotes, or with the rest of its line.
    tokens = set(protocol.TOKEN.findall(token))
    if len(tokens) != 1:
        raise Refusal(
            Code.INVALID_ARGUMENT,
            f"That is not one whole token, which starts with {protocol.TOKEN_PREFIX}. "
            "The hub's operator makes one with `learnd hub invite`.",
        )
    return Access(str(address), tokens.pop(), address.needs_tls or tls or bool(ca), _authority(ca))


def _authority(pem: bytes) -> bytes:
    if not pem:
        return b""
    text = pem.decode("ascii", errors="ignore")
    try:
        ssl.create_default_context(cadata=text or "-")
    except ssl.SSLError:
        raise Refusal(
            Code.INVALID_ARGUMENT, "The CA file holds no certificate. Give one in PEM form."
        ) from None
    return text.encode()


def said(text: str) -> str:
    """The hub's words, fit to show."""
    return inert(clean(text[:400]))


class Remote:
    """One channel to a hub, for use with `contextlib.aclosing`."""

    def __init__(self, to: Access) -> None:
        self._access = to
        self._metadata = (("authorization", f"Bearer {to.token}"),)
        # Without its own pool, a new channel inherits gRPC's back-off, of up to two minutes.
        options = [("grpc.use_local_subchannel_pool", 1)]
        if protocol.address(to.hub).is_loopback:
            options.append(("grpc.enable_http_proxy", 0))
        target = f"dns:///{to.hub}"
        if to.tls:
            credentials = grpc.ssl_channel_credentials(to.ca or None)
            self._channel = grpc.aio.secure_channel(target, credentials, options)
        else:
            self._channel = grpc.aio.insecure_channel(target, options)
        self._hub = HubStub(self._channel)

    async def aclose(self) -> None:
        await self._channel.close(None)

    async def identify(self) -> Membership:
        request = hub_pb2.IdentifyRequest(event_version=events.VERSION)
        with self._refusals(may_want_tls=not self._access.tls):
            who = await self._hub.Identify(
                request, metadata=self._metadata, timeout=_CONNECT_SECONDS
            )
        self._require_version(who.event_version)
        workspace = protocol.name(who.workspace, "workspace")
        return Membership(self._access, who.team, workspace, protocol.name(who.member, "member"))

    async def push(self, entries: Sequence[hub_pb2.Entry]) -> hub_pb2.PushReply:
        request = hub_pb2.PushRequest(entries=entries)
        with self._refusals():
            return await self._hub.Push(request, metadata=self._metadata, timeout=_SILENCE_SECONDS)

    async def pull(self, after: hub_pb2.Cursor) -> AsyncIterator[hub_pb2.Page]:
        """Pages, without a gap. They end only if the hub lacks `after`, as after a restore."""
        request = hub_pb2.PullRequest(after=after, event_version=events.VERSION)
        stream = self._hub.Pull(request, metadata=self._metadata)
        patience, reached = _CONNECT_SECONDS + protocol.HEARTBEAT, after.sequence
        while True:
            with self._refusals():
                async with asyncio.timeout(patience):
                    page = await stream.read()
            if not isinstance(page, hub_pb2.Page):
                raise self._unreachable("it closed the connection")
            if page.restored and after.sequence:
                return
            self._require_version(page.event_version)
            reached += len(page.entries)
            if page.cursor.sequence != reached:
                raise self._unreachable("some of its events were lost on the way")
            yield page
            patience = _SILENCE_SECONDS

    def _require_version(self, hubs: int) -> None:
        """An older hub would pass events on to daemons that misread them."""
        if hubs < events.VERSION:
            raise Refusal(
                Code.UNAVAILABLE,
                f"The hub at {self._access.hub} runs an earlier learnd. Ask its operator to "
                "upgrade it. What you record waits here until then.",
            )

    @contextlib.contextmanager
    def _refusals(self, may_want_tls: bool = False) -> Iterator[None]:
        try:
            yield
        except TimeoutError:
            raise self._unreachable("it does not answer") from None
        except grpc.aio.AioRpcError as error:
            details = error.details() or ""
            code, _, message = details.partition(": ")
            if code in (Code.NOT_AUTHOR, Code.LIMIT_EXCEEDED, Code.UNAVAILABLE):
                raise Refusal(Code(code), said(message)) from None
            raise self._unreachable(_cause(error.code(), details, may_want_tls)) from None

    def _unreachable(self, cause: str) -> Refusal:
        return Refusal(
            Code.UNAVAILABLE,
            f"The hub at {self._access.hub} cannot be reached: {cause}. Check it and the network.",
        )


def _cause(code: grpc.StatusCode, details: str, may_want_tls: bool) -> str:
    """gRPC tells causes apart only in its text."""
    text = details.lower()
    if code is grpc.StatusCode.DEADLINE_EXCEEDED:
        return "it does not answer"
    if code is grpc.StatusCode.UNIMPLEMENTED:
        return "what answers there is not a learnd hub"
    if "connection refused" in text:
        return "nothing listens there"
    if "certificate_verify_failed" in text:
        return "its certificate has expired or is not trusted (a private CA needs --ca)"
    if "peer name" in text or "hostname verification" in text:
        return "its certificate is for another name"
    if "wrong_version_number" in text:
        return "it does not use TLS"
    if "socket closed" in text or "connection reset" in text:
        hint = " (a hub with TLS needs --tls or --ca)" if may_want_tls else ""
        return f"it closed the connection{hint}"
    return said(details.rpartition("last error: ")[2])
