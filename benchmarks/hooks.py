"""What an agent's two hooks add to one tool call, with the resident process.  python -m benchmarks.hooks [RUNS]"""

import json
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from benchmarks.scratch import (
    PROGRAM,
    Times,
    call,
    make_tree,
    milliseconds,
    python_start,
    scratch_home,
    start_resident,
)
from benchmarks.targets import judge, time_added

CALLS = {
    "read-only command": ("Bash", {"command": "grep -rn x . | head"}),
    "targeted command": ("Bash", {"command": "echo x >> notes.txt"}),
    "opaque command": ("Bash", {"command": "make"}),
    "edit": ("Edit", {"file_path": "notes.txt"}),
}


def hook(event: str, payload: dict[str, object]) -> None:
    text = json.dumps({**payload, "hook_event_name": event})
    subprocess.run([PROGRAM, "hook", "claude"], input=text.encode(), stdout=subprocess.DEVNULL, check=True)


def both_hooks(tool: str, given: dict[str, str]) -> float:
    payload = {"session_id": "s", "prompt_id": "t", "cwd": os.getcwd(), "tool_name": tool, "tool_input": given}
    payload["tool_use_id"] = os.urandom(8).hex()
    before = milliseconds(partial(hook, "PreToolUse", payload))
    Path("notes.txt").write_text(str(time.time()))
    return before + milliseconds(partial(hook, "PostToolUse", payload))


def main(runs: str = "100") -> None:
    for files in (5_000, 50_000):
        with scratch_home() as home:
            os.chdir(make_tree(home / "project", files, size=200))
            start_resident()
            call(PROGRAM, "run", "--", sys.executable, "-c", "", SHELLGUARD_SNAPSHOT_SECONDS="600")
            for label, tool_call in CALLS.items():
                both_hooks(*tool_call)
                rounds = [(both_hooks(*tool_call), milliseconds(python_start)) for _ in range(int(runs))]
                ours, python = map(Times, zip(*rounds, strict=True))
                time_added(f"{label}, {files:,} files", ours, 0, python.p50, 0.6)


if __name__ == "__main__":
    judge(partial(main, *sys.argv[1:]))
