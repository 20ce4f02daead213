"""The threads, and the reading processes, that work on a remote disk."""

import asyncio
import os

import psutil

from learnd_daemon.evidence import disk, proxy
from tests.support import wait_for


def test_an_idle_thread_ends_and_takes_its_reader_with_it(monkeypatch, tmp_path):
    async def reader(where):
        return psutil.Process(await disk.aside(str(tmp_path / where), proxy.call, os.getpid))

    first = asyncio.run(reader("first"))
    assert first.pid != os.getpid() and asyncio.run(reader("first")) == first
    monkeypatch.setattr(disk, "IDLE_SECONDS", 0)
    asyncio.run(disk.aside(str(tmp_path / "second"), os.getpid))
    wait_for(lambda: not first.is_running() or first.status() == psutil.STATUS_ZOMBIE)
