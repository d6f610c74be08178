import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest

from rag.errors import ReadError
from rag.reading.worker import ReaderClosed, ReaderProcess

FAULTY = "tests.support.faulty_reader:read"
ROOT = Path(__file__).parents[2]


@pytest.fixture
def start():
    readers = []

    def start(reader=FAULTY, **limits):
        readers.append(ReaderProcess(reader=reader, **limits))
        return readers[-1]

    yield start
    for reader in readers:
        reader.close()


def child_id(reader, name="fine", progress=lambda share: None):
    return int(reader.read(Path("unused"), name, progress).text)


def ends(pid):
    for _ in range(400):
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.05)
    psutil.Process(pid).kill()
    return False


def test_a_call_returns_its_result_and_a_failed_one_costs_only_itself(start, tmp_path):
    (tmp_path / "a").write_bytes(b"Quay")
    reader = start()
    assert reader.call("rag.reading.detect:binary_format", tmp_path / "a", ".txt") is None
    with pytest.raises(ReadError, match="FileNotFoundError"):
        reader.call("os.path:getsize", tmp_path / "gone")
    assert reader.call("os.path:getsize", tmp_path / "a") == 4


def test_reads_a_real_file_whatever_the_working_folder_holds(tmp_path, monkeypatch):
    for module in ("rag", "json", "chardet"):
        (tmp_path / f"{module}.py").write_text("raise SystemExit(3)")
    (tmp_path / "原本").write_bytes("# Règles\n\nQuay **four**.".encode())
    monkeypatch.chdir(tmp_path)
    reader = ReaderProcess()
    reader.start()
    try:
        reading = reader.read(Path("原本"), "规则.MD", lambda share: None)
    finally:
        reader.close()
    assert [(b.text, b.section) for b in reading.blocks] == [
        ("Règles", ("Règles",)),
        ("Quay four.", ("Règles",)),
    ]


@pytest.mark.parametrize(
    ("name", "cause"), [("refuse", "^The file is empty.$"), ("bug", "KeyError: 'width'")]
)
def test_one_child_outlives_a_bad_file(start, name, cause):
    reader = start()
    first = child_id(reader)
    with pytest.raises(ReadError, match=cause):
        child_id(reader, name)
    assert child_id(reader) == first != os.getpid()


@pytest.mark.parametrize(
    ("name", "limits", "cause"),
    [
        ("crash", {}, "crashed"),
        ("hang", {"stall_seconds": 1}, "no progress for 1 seconds"),
        ("swell", {"memory_bytes": 100 * 2**20}, "more than 100 MB"),
    ],
)
def test_a_fault_costs_only_its_file(start, name, limits, cause):
    reader = start(**limits)
    first = child_id(reader)
    with pytest.raises(ReadError, match=cause):
        child_id(reader, name)
    assert ends(first)
    assert child_id(reader) != first


def test_progress_is_reported_and_extends_the_time_limit(start):
    shares = []
    child_id(start(stall_seconds=1), "slow", shares.append)
    assert shares[-3:] == [9 / 12, 10 / 12, 11 / 12]


def test_a_library_may_print_and_read_standard_input(start):
    reader = start()
    assert child_id(reader, "noisy") == child_id(reader)


def test_a_child_that_died_while_idle_costs_no_file(start):
    reader = start()
    first = child_id(reader)
    psutil.Process(first).kill()
    assert ends(first)
    time.sleep(0.1)  # its last thread is still ending
    assert child_id(reader) != first


def test_a_child_that_cannot_start_does_not_blame_the_file(start):
    with pytest.raises(ReadError, match="could not start"):
        child_id(start("tests.support.faulty_reader:missing"))


def test_a_failing_progress_callback_leaves_no_stale_answer(start):
    reader = start()
    first = child_id(reader)
    with pytest.raises(ZeroDivisionError):
        child_id(reader, "slow", lambda share: 1 / 0)
    assert child_id(reader) != first


def test_closing_from_another_thread_is_not_the_files_fault(start):
    reader = start()
    first = child_id(reader)
    with pytest.raises(ReaderClosed) as raised:
        child_id(reader, "hang", lambda share: threading.Thread(target=reader.close).start())
    assert not isinstance(raised.value, ReadError)
    assert ends(first)
    with pytest.raises(ReaderClosed):
        child_id(reader)


def parent(script, stall_seconds=120):
    opening = (
        "import signal, sys, time; from pathlib import Path; from rag.reading.worker import ReaderProcess\n"
        f"reader = ReaderProcess(reader={FAULTY!r}, stall_seconds={stall_seconds})\n"
        "def read(name): return reader.read(Path('x'), name, lambda done: done and print(flush=True)).text\n"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen(
        [sys.executable, "-c", opening + script], cwd=ROOT, start_new_session=True, **pipes
    )


@pytest.mark.parametrize(("name", "stall_seconds"), [("hang", 120), ("hang holding the interpreter lock", 1)])
def test_the_child_ends_when_its_parent_is_killed(name, stall_seconds):
    with parent(f"print(read('fine'), flush=True); read({name!r})", stall_seconds) as process:
        child = int(process.stdout.readline())
        process.stdout.readline()
        process.kill()
    assert ends(child)


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal to a POSIX process group")
def test_ctrl_c_does_not_reach_the_child():
    script = "signal.signal(2, lambda *_: 0); print(read('fine'), flush=True); input(); print(read('fine'))"
    with parent(script) as process:
        first = process.stdout.readline()
        os.killpg(process.pid, signal.SIGINT)
        assert process.communicate(b"\n")[0] == first


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no signal that pauses")
def test_the_child_is_paused_for_a_question_and_ends_if_its_parent_is_killed_meanwhile():
    script = (
        "import threading; from rag.models.encoders.scheduling import Scheduler\n"
        f"reader = ReaderProcess(reader={FAULTY!r}, scheduler=(scheduler := Scheduler(patience=600)))\n"
        "print(read('fine'), flush=True); threading.Thread(target=read, args=['hang']).start()\n"
        "while not input():\n"
        "    with scheduler.foreground(): input()"
    )
    with parent(script) as process:
        child = psutil.Process(int(process.stdout.readline()))
        process.stdout.readline()
        try:
            for is_paused in (True, False, True):
                os.write(process.stdin.fileno(), b"\n")
                deadline = time.monotonic() + 30
                while (child.status() == psutil.STATUS_STOPPED) != is_paused:
                    assert time.monotonic() < deadline
                    time.sleep(0.01)
        finally:
            process.kill()
    assert ends(child.pid)
