"""Both kinds of watch keep one contract, and watchdog's internal class is as we rely on it."""

import asyncio
import importlib
import os
import shutil
import sys
import threading

import pytest

from learnd_daemon.watch.hints import Hints
from tests.support import wait_for

FILE = "src/pay/cart.py"
FOLDERS = {"", "src", "src/pay"}
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="inotify")


def hints_for(files, folders):
    async def make():
        return Hints(files, folders)

    return asyncio.run(make())


@pytest.fixture(params=[pytest.param("inotify", marks=linux_only), "recursive"])
def kind(request):
    return importlib.import_module(f"learnd_daemon.watch.{request.param}").Watches


@pytest.fixture
def root(tmp_path):
    (tmp_path / "root/src/pay").mkdir(parents=True)
    (tmp_path / "root" / FILE).write_text("one")
    return tmp_path / "root"


@pytest.fixture
def hints():
    return hints_for({FILE, "marker"}, FOLDERS)


@pytest.fixture
def watches(kind, root, hints):
    armed = kind(str(root), hints)
    armed.arm(FOLDERS)
    yield armed
    armed.close()


def replace(path):
    path.with_name("new").write_text("two")
    path.with_name("new").replace(path)


CHANGES = {
    "write": lambda path: path.write_text("two"),
    "replace": replace,
    "delete": os.unlink,
    "move": lambda path: path.rename(path.with_name("other")),
    "chmod": lambda path: path.chmod(0),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_marks_the_file(watches, root, hints, change):
    CHANGES[change](root / FILE)
    assert wait_for(lambda: hints.dirty) == {FILE}


def test_reads_and_uncited_files_mark_nothing(watches, root, hints):
    (root / FILE).read_text()
    (root / "src/pay/uncited.py").write_text("two")
    (root / "marker").touch()  # Events arrive in order.
    assert wait_for(lambda: hints.dirty) == {"marker"}
    assert not hints.reasons


def test_a_folder_made_anew_asks_for_a_reconcile_and_can_be_watched_again(watches, root, hints):
    shutil.rmtree(root / "src")
    (root / "src/pay").mkdir(parents=True)
    (root / "marker").touch()
    wait_for(lambda: "marker" in hints.dirty)
    assert hints.reasons == {"folder"}
    hints.dirty.clear()
    watches.arm(FOLDERS)
    (root / FILE).write_text("two")
    wait_for(lambda: FILE in hints.dirty)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_dead_thread_shows_and_arming_replaces_it(watches, root, hints):
    hints.touched = lambda path: 1 / 0
    (root / FILE).write_text("two")
    wait_for(lambda: watches.died)
    del hints.touched
    watches.arm(FOLDERS)
    assert not watches.died
    (root / FILE).write_text("three")
    wait_for(lambda: FILE in hints.dirty)


def test_closing_one_of_two_watches_on_a_folder_spares_the_other(kind, watches, root, hints):
    silent = hints_for({FILE}, FOLDERS)
    other = kind(str(root), silent)
    other.arm(FOLDERS)
    other.close()
    (root / FILE).write_text("two")
    wait_for(lambda: hints.dirty)
    assert not silent.dirty and not len(other)


@linux_only
def test_many_watches_take_two_threads_and_skip_missing_folders_and_links(root, hints):
    from learnd_daemon.watch.inotify import Watches

    folders = {str(number) for number in range(300)}
    for folder in folders:
        (root / folder).mkdir()
    (root / "link").symlink_to(root.parent)
    threads, watches = threading.active_count(), Watches(str(root), hints)
    for _ in range(2):
        watches.arm(folders | {"missing", "link", FILE})
    assert len(watches) == 300 and threading.active_count() <= threads + 2
    watches.close()


@linux_only
def test_watchdog_tells_each_callback_of_an_overflow(root, hints):
    from watchdog.observers.inotify_c import InotifyConstants, InotifyEvent

    from learnd_daemon.watch import inotify

    watches = inotify.Watches(str(root), hints)
    watches.arm(FOLDERS)
    inotify._inotify().handle_event(InotifyEvent(-1, InotifyConstants.IN_Q_OVERFLOW, 0, b""))
    assert hints.reasons == {"overflow"}
    watches.close()
