"""A `command` solver for tests, whose behaviour is directed from the folder $STAGE, outside the model.

`directions.json` maps the number of a call, or "all", to what it does instead of solving. Calls go to `calls.log`.
It may also hold `outage from` a call, `fails above` a value of a, `fails at` parameter sets, a `shift` of a, and the
`shift of` a call.
"""

import fcntl
import json
import os
import signal
import sys
import time
from pathlib import Path

STAGE = Path(os.environ["STAGE"])
REQUEST = json.loads(Path("request.json").read_text())


def note(event):
    """Returns how many such events there have been."""
    with (STAGE / "calls.log").open("a+") as log:
        fcntl.flock(log, fcntl.LOCK_EX)
        entry = {"event": event, "pid": os.getpid(), "folder": str(Path.cwd()), "tag": os.environ.get("TAG")}
        print(json.dumps(entry | {"parameters": REQUEST["parameters"]}), file=log)
        log.seek(0)
        return sum(json.loads(line)["event"] == event for line in log)


def solve(points):
    a, b = REQUEST["parameters"]["a"], REQUEST["parameters"]["b"]
    a += directions.get(f"shift of {number}", directions.get("shift", 0))
    with Path("response.csv").open("w") as response:
        print("id,WATER DEPTH", file=response)
        for point in points:
            depth = 1 + a + b * point["x"] + a * b * point["x"] ** 2
            print(f"{point['id']},{repr(depth) if point['x'] >= 0 else ''}", file=response)  # it begins at x = 0


def wait_for(name):
    deadline = time.monotonic() + 300  # so that a failing test leaves nothing behind for long
    while not (STAGE / name).exists() and time.monotonic() < deadline:
        time.sleep(0.02)


def start_family():
    """A child, one that ignores TERM, one without our environment, and one that has left session and parent."""
    for kind in ("plain", "stubborn", "bare", "daemon"):
        if os.fork():
            continue
        if kind == "stubborn":
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
        if kind == "daemon":
            os.setsid()
            if os.fork():
                os._exit(0)
        note("relative")
        os.execve("/bin/sleep", ["sleep", "300"], {} if kind == "bare" else os.environ)


def act(direction):
    if direction == "family":
        start_family()
    if direction in ("hang", "family"):
        print("time step 1", flush=True)
        wait_for("release")
    elif direction == "hang then fail":
        wait_for("release")
        sys.exit("the old path does not exist")
    elif direction == "exit 1":
        sys.exit("the solution diverged")
    elif direction == "not found":
        print("telemac2d.py: not found")
        sys.exit(127)
    elif direction.startswith("SIG"):
        os.kill(os.getpid(), getattr(signal, direction))
    elif direction == "kill group":
        os.killpg(0, signal.SIGKILL)
    elif direction == "compute":
        while time.process_time() < 5:
            sum(range(10_000))
    elif direction in ("slow", "slower"):
        time.sleep(0.1 if direction == "slow" else 1)
    solve({"0 bytes": [], "half": REQUEST["points"][:2]}.get(direction, REQUEST["points"]))
    if direction == "0 bytes":
        os.truncate("response.csv", 0)


number = note("start")
directions = json.loads((STAGE / "directions.json").read_text())
in_outage = number >= directions.get("outage from", number + 1)
in_region = REQUEST["parameters"]["a"] > directions.get("fails above", 9e9)
in_region |= REQUEST["parameters"] in directions.get("fails at", [])
act("exit 1" if in_outage or in_region else directions.get(str(number), directions.get("all", "")))
note("end")
