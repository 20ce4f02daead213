"""The worker processes behind `SymbolParser`: their cache, their limits and their ends."""

import asyncio
import contextlib
import subprocess
import sys

import psutil

from learnd_daemon.model.symbols import Symbol
from learnd_daemon.symbols import parser as module
from learnd_daemon.symbols import pool
from learnd_daemon.symbols.parser import SymbolParser
from tests.support import wait_for

SMALL = b"def f():\n    return 1\n"
# For each global the whole file is searched, which takes minutes.
SLOW = b"".join(b"def f%d(): f%d(v%d)\n" % (n, n + 1, n) for n in range(60_000))


def workers(parent=None):
    found = []
    for child in psutil.Process(parent).children():
        with contextlib.suppress(psutil.Error):
            found += [child] if "symbols.worker" in " ".join(child.cmdline()) else []
    return found


def at_work():
    """A worker that has been given a slow file."""
    return next((worker for worker in workers() if worker.cpu_times().user > 0.6), None)


def ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


async def until(condition):
    return await asyncio.to_thread(wait_for, condition)


def scenario(**limits):
    def decorate(body):
        async def run():
            parser = SymbolParser()
            try:
                await body(parser)
            finally:
                await parser.close()
            assert not workers()

        def test(monkeypatch):
            for name, value in limits.items():
                monkeypatch.setattr(pool if hasattr(pool, name) else module, name, value)
            asyncio.run(run())

        return test

    return decorate


async def ask(parser, content=SMALL, name="f"):
    return (await parser.resolve("a.py", content, [name]))[name]


@scenario()
async def test_answers_are_keyed_by_the_names_as_given(parser):
    answers = await parser.resolve("a.py", SMALL, ["g", "f", "f", "\ud800"])
    assert list(answers) == ["g", "f", "\ud800"]
    assert answers["f"].name == "f"
    assert answers["g"].kind == "unknown"


@scenario()
async def test_a_file_without_a_grammar_or_too_large_starts_no_worker(parser):
    assert (await parser.resolve("a.txt", SMALL, ["f"]))["f"].kind == "unsupported"
    assert "too large" in (await ask(parser, SMALL + b"#" * module.MAX_BYTES)).detail
    assert not workers()


@scenario(IDLE_SECONDS=0.05)
async def test_an_idle_worker_leaves_and_the_cache_still_answers(parser):
    first = await ask(parser)
    await until(lambda: not workers())
    assert await ask(parser) == first
    assert not workers()
    assert isinstance(await ask(parser, SMALL + b"\n"), Symbol)


@scenario()
async def test_one_file_asked_for_many_times_at_once_is_parsed_once(parser):
    answers = await asyncio.gather(*(ask(parser) for _ in range(20)))
    assert all(answer == answers[0] for answer in answers)
    assert len(workers()) == 1


@scenario(IDLE_SECONDS=0.05, CACHE_BYTES=500)
async def test_the_cache_forgets_the_oldest(parser):
    for blank_lines in range(6):
        await ask(parser, SMALL + b"\n" * blank_lines)
    await until(lambda: not workers())
    await ask(parser, SMALL + b"\n" * 5)
    assert not workers()
    [_, started] = await asyncio.gather(ask(parser), until(workers))
    assert len(started) == 1


@scenario(CPU_SECONDS=0.3)
async def test_a_file_that_takes_too_much_processor_time_is_given_up(parser):
    answer = await ask(parser, SLOW, "f0")
    assert (answer.kind, answer.detail) == ("unsupported", "parsing the file took too long")
    assert await ask(parser, SLOW, "f1") is answer
    assert isinstance(await ask(parser), Symbol)


@scenario(CPU_SECONDS=600, DEADLINE=600)
async def test_a_slow_file_holds_up_no_other_and_can_be_cancelled(parser):
    slow = [asyncio.create_task(ask(parser, SLOW, f"f{n}")) for n in range(5)]
    busy = await until(at_work)
    assert isinstance(await ask(parser), Symbol)
    assert not any(task.done() for task in slow)
    for task in slow:
        task.cancel()
    await until(lambda: ended(busy))
    assert (await ask(parser, b"def g(): pass\n", "g")).name == "g"


@scenario(CPU_SECONDS=600, DEADLINE=600)
async def test_one_owners_slow_files_leave_workers_for_another(parser):
    files = [SLOW + b"\n" * n for n in range(12)]
    slow = [asyncio.create_task(parser.resolve("a.py", each, ["f0"], "/slow")) for each in files]
    await until(at_work)
    # Even for a file that the other is waiting to have parsed.
    slow.append(asyncio.create_task(parser.resolve("a.py", SMALL, ["f"], "/slow")))
    await asyncio.sleep(0)
    assert (await parser.resolve("a.py", SMALL, ["f"], "/quick"))["f"].name == "f"
    assert not any(task.done() for task in slow)
    assert len(workers()) <= module.WORKERS_PER_OWNER + 2
    for task in slow:
        task.cancel()


@scenario()
async def test_a_typed_name_is_found_and_every_name_is_listed(parser):
    assert (await parser.find("a.py", SMALL, "f()")).symbol.name == "f"
    assert await parser.outline("a.py", SMALL) == {"f": (1, 2)}
    assert await parser.outline("a.py", b"def f(") == {}


@scenario()
async def test_a_worker_that_took_a_large_file_is_replaced(parser):
    await ask(parser)
    [first] = workers()
    await ask(parser, SMALL + b"#" * pool.LARGE_BYTES)
    await until(lambda: ended(first))


@scenario(DEADLINE=3, RETRY_SECONDS=0)
async def test_a_missed_deadline_is_not_remembered(parser):
    await ask(parser, b"x = 1\n")
    [starved] = workers()
    starved.suspend()
    assert (await ask(parser)).transient
    await until(lambda: ended(starved))
    assert isinstance(await ask(parser), Symbol)


@scenario(CPU_SECONDS=600)
async def test_a_crash_gives_unsupported_and_a_new_worker(parser):
    pending = asyncio.create_task(ask(parser, SLOW, "f0"))
    (await until(at_work)).kill()
    assert (await pending).kind == "unsupported"
    assert isinstance(await ask(parser), Symbol)


def test_the_daemon_loads_no_grammar_and_its_worker_dies_with_it(tmp_path):
    # A checkout's own modules must not be what the worker imports.
    (tmp_path / "tree_sitter.py").write_text("raise SystemExit")
    program = """
import asyncio, sys
from learnd_daemon.symbols.parser import SymbolParser
async def main():
    answers = await SymbolParser().resolve("a.py", b"x = 1", ["x"])
    print(answers["x"].name, [m for m in sys.modules if "tree_sitter" in m], flush=True)
    await asyncio.Event().wait()
asyncio.run(main())
"""
    command = [sys.executable, "-P", "-c", program]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as daemon:
        try:
            assert daemon.stdout.readline() == "x []\n"
            [worker] = workers(daemon.pid)
        finally:
            daemon.kill()
    wait_for(lambda: ended(worker))
