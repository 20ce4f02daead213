import asyncio
import inspect
import pydoc
from pathlib import Path

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

import learnd
from learnd_proto.home import grpc_target
from learnd_proto.v1 import learnd_pb2 as pb
from learnd_proto.v1.learnd_pb2_grpc import LearndStub
from tests.support import ids, refused

CART = "src/pay/cart.py"


def test_every_export_loads():
    assert [getattr(learnd, name).__name__ for name in learnd.__all__] == learnd.__all__


def test_help_gives_each_calls_arguments_and_reply():
    shown = pydoc.plain(pydoc.render_doc(learnd.Client))
    assert "retract(self, id: str) -> learnd_proto.v1.learnd_pb2.WriteReply" in shown


class Echo(learnd.Client):
    """Gives back each request in place of its reply."""

    def _call(self, path, request, reply):
        return request


def test_every_argument_reaches_the_request():
    client, worked_out = Echo("/"), set()
    for name, call in inspect.getmembers(learnd.Client, lambda m: hasattr(m, "__wrapped__")):
        _, *parameters = inspect.signature(call).parameters.values()
        needed = [p for p in parameters if p.default is p.empty]
        blanks = [p.annotation() if inspect.isclass(p.annotation) else [] for p in needed]
        fields = call(
            client, *([None] if name == "set_upkeep" else blanks)
        ).DESCRIPTOR.fields_by_name
        worked_out |= {f"{name} {p.name}" for p in parameters if p.name not in fields}
    assert worked_out == {"record read_since", "record as_is", "undo since", "undo until"}

    request = client.record("tax", "A fifth.", Path(CART), cues="too dear", read_since=2)
    assert [source.path for source in request.sources] == [CART]
    assert (list(request.cues), request.proof.read_since_ns) == (["too dear"], 2 * 10**9)
    assert client.undo(since=1, until=2).until_ms == 2_000
    assert client.import_events([]).first_line == 1
    assert list(client.review_history(pulls=7, paths=Path(CART)).pulls) == ["7"]


def test_the_async_client_records_streams_and_outlives_its_daemon(own_home, repo):
    async def use():
        async with learnd.AsyncClient(repo, home=own_home.path) as client:
            finding = (await client.record("tax", "A fifth.", [CART], as_is=True)).id
            stream = client.watch()
            assert not (await anext(stream)).changes
            (repo.root / CART).unlink()
            assert (await anext(stream)).changes[0].id == finding
            await asyncio.to_thread(own_home.stop)
            assert not (await anext(stream)).changes
            repo.git("checkout", CART)
            assert ids(await client.context("tax")) == [finding]
            with refused("not_found"):
                await client.retract("feed")
            await stream.aclose()

    asyncio.run(use())


def test_plain_grpc_has_health_reflection_and_the_codes(home, client, repo):
    client.hello()
    with grpc.insecure_channel(grpc_target(str(home.path))) as channel:
        health = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
        assert health.status == health_pb2.HealthCheckResponse.SERVING
        assert "learnd_proto.v1.Learnd" in ProtoReflectionDescriptorDatabase(channel).get_services()
        with pytest.raises(grpc.RpcError) as error:
            LearndStub(channel).Inspect(pb.InspectRequest(cwd=str(repo.root), id="feed"))
    assert error.value.code() == grpc.StatusCode.NOT_FOUND
    assert error.value.details().startswith("not_found: ")
