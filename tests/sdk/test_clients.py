import asyncio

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
