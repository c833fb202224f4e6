"""The contract of a back end. Each check is made by a new instance, as it would be by a new worker."""

import json
import os
import shutil
import signal
import subprocess
import sys

import pytest

from axqua.core.launch import Launch, last_words
from axqua.jobs import local
from axqua.jobs.attempt import Attempt
from axqua.jobs.backends import backends
from tests.jobs.stage import is_alive, need_slurm, until


@pytest.fixture(params=["local", "local without a shell", "slurm"])
def start(request, stage, monkeypatch):
    name = request.param.split()[0]
    if name == "slurm":
        need_slurm()
    monkeypatch.setattr(local, "HAS_SHELL", request.param == "local")
    backend, started = backends()[name], []

    def start(*command, **launch):
        attempt = Attempt(stage.root / f"run{len(started)}/attempt-1")
        attempt.folder.mkdir(parents=True)
        (attempt.folder / "request.json").write_text('{"parameters": {"a": 0, "b": 0}, "points": []}')
        attempt.announce(name, {})
        backend.start(attempt, Launch(command or (sys.executable, str(stage.folder / "model/solver.py")), **launch))
        started.append(attempt)
        return Attempt(attempt.folder)

    yield start
    for attempt in started:
        backend.stop(attempt)


def phase(attempt):
    return backends()[attempt.backend].status(attempt).phase


def ending(attempt):
    return until(lambda: (now := phase(attempt)) not in ("waiting", "running") and now)


def test_exit_code_and_both_streams_are_kept(start):
    attempt = start("sh", "-c", "echo out; echo err >&2; exit 3")
    assert (ending(attempt), attempt.exit_code()) == ("ended", 3)
    assert last_words(attempt.folder).split() == ["out", "err"]


def test_arguments_folder_and_environment_arrive_untouched(start, monkeypatch):
    monkeypatch.setenv("OF_THE_JOB", "a, b")
    monkeypatch.setenv("BASH_FUNC_module%%", "() {  true\n}")
    words = ["two words", "$HOME", "'\";", "*", "", "line\n#SBATCH --hold", "Wörth"]
    show = "import json, os, sys; print(json.dumps([sys.argv[1:], os.getcwd(), dict(os.environ), sys.stdin.read()]), file=open('seen', 'w'))"  # noqa: E501
    attempt = start(sys.executable, "-c", show, *words, environment={"OF_THE_LAUNCH": "secret-value"})
    assert (ending(attempt), attempt.exit_code()) == ("ended", 0)
    arguments, folder, environment, typed = json.loads((attempt.folder / "seen").read_text())
    assert (arguments, folder, typed) == (words, str(attempt.folder.resolve()), "")
    assert (environment["OF_THE_JOB"], environment["OF_THE_LAUNCH"]) == ("a, b", "secret-value")
    assert "BASH_FUNC_module%%" in environment
    assert not [path for path in attempt.folder.parent.glob("*.*") if b"secret-value" in path.read_bytes()]


@pytest.mark.parametrize("name", ["SIGFPE", "SIGKILL"])
def test_a_signal_shows_in_the_exit_code(start, stage, name):
    stage.direct({"all": name})
    attempt = start()
    assert (ending(attempt), attempt.exit_code()) == ("ended", 128 + getattr(signal, name))
    assert last_words(attempt.folder) == ""


def test_a_missing_program_gives_127(start):
    attempt = start("./no-such-solver")
    assert (ending(attempt), attempt.exit_code()) == ("ended", 127)
    assert "no-such-solver" in last_words(attempt.folder)


def test_a_run_that_dies_with_its_wrapper_is_lost(start, stage):
    stage.direct({"all": "hang"})
    attempt = start()
    os.killpg(os.getpgid(stage.call(1)["pid"]), signal.SIGKILL)
    assert (ending(attempt), attempt.exit_code()) == ("lost", None)


def test_a_run_is_running_until_it_ends(start, stage):
    stage.direct({"all": "hang"})
    attempt = start()
    stage.call(1)
    assert (phase(attempt), attempt.exit_code()) == ("running", None)
    stage.release()
    assert (ending(attempt), attempt.exit_code()) == ("ended", 0)
    assert attempt.seconds() > 0


def test_stop_ends_the_whole_tree_and_nothing_else(start, stage):
    stage.direct({"1": "family", "2": "hang"})
    attempt = start()
    until(lambda: len(stage.calls("relative")) == 4)
    other, stranger = start(), subprocess.Popen(["sleep", "300"], cwd=attempt.folder)
    try:
        stage.call(2)
        backends()[attempt.backend].stop(attempt)
        assert not [call for call in [stage.call(1), *stage.calls("relative")] if is_alive(call["pid"])]
        assert phase(attempt) in ("lost", "ended")
        assert (phase(other), stranger.poll()) == ("running", None)
    finally:
        stranger.kill()
        stranger.wait()


def test_a_copy_has_no_hold_on_the_original_run_but_a_moved_folder_has(start, stage):
    stage.direct({"all": "hang"})
    attempt = start()
    pid = stage.call(1)["pid"]
    copy = Attempt(shutil.copytree(attempt.folder.parent, stage.root / "copy") / "attempt-1")
    assert phase(copy) == "lost"
    backends()[copy.backend].stop(copy)
    assert is_alive(pid)
    moved = Attempt(attempt.folder.parent.rename(stage.root / "moved") / "attempt-1")
    assert phase(moved) == "running"
    stage.release()
    assert (ending(moved), moved.exit_code()) == ("ended", 0)


@pytest.mark.parametrize("start", ["local"], indirect=True)
@pytest.mark.parametrize("opens", ["open('ready', 'w')", "socket.socket(socket.AF_UNIX); held.bind('ready')"])
def test_a_solver_with_an_open_socket_may_be_working_elsewhere(start, opens):
    attempt = start(sys.executable, "-IS", "-c", f"import socket, time; held = {opens}; time.sleep(300)")
    until((attempt.folder / "ready").exists)
    assert (backends()[attempt.backend].activity(attempt) is None) == ("socket" in opens)
