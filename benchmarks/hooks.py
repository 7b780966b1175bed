"""What an agent's hooks add to one tool call, with the resident process.  python -m benchmarks.hooks"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.targets import judge, row

PROGRAM = str(Path(sys.executable).parent / "shellguard")
FILES, ROUNDS = 5000, 20
CALLS = {
    "read-only command": ("Bash", {"command": "grep -rn x . | head"}),
    "targeted command": ("Bash", {"command": "echo x >> notes.txt"}),
    "opaque command": ("Bash", {"command": "make"}),
    "edit": ("Edit", {"file_path": "notes.txt"}),
}


def milliseconds(argv: list[str], env: dict[str, str], text: str = "") -> float:
    started = time.perf_counter()
    subprocess.run(argv, input=text.encode(), env=env, stdout=subprocess.DEVNULL, check=True)
    return (time.perf_counter() - started) * 1000


def time_call(project: Path, env: dict[str, str], tool: str, given: dict[str, str]) -> list[float]:
    call = {"session_id": "s", "prompt_id": "t", "cwd": str(project), "tool_name": tool, "tool_input": given}
    call["tool_use_id"] = os.urandom(8).hex()
    hook = [PROGRAM, "hook", "claude"]
    before = milliseconds(hook, env, json.dumps({**call, "hook_event_name": "PreToolUse"}))
    (project / "notes.txt").write_text(str(time.time()))
    after = milliseconds(hook, env, json.dumps({**call, "hook_event_name": "PostToolUse"}))
    return [before, after, milliseconds([sys.executable, "-c", "pass"], env)]


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        env, project = {"HOME": home, "PATH": os.environ["PATH"]}, Path(home, "project")
        for number in range(FILES):
            (project / str(number % 100)).mkdir(parents=True, exist_ok=True)
            (project / str(number % 100) / str(number)).write_text(str(number))
        try:
            for _ in range(5):
                time_call(project, env, *CALLS["opaque command"])
            for label, call in CALLS.items():
                rounds = [time_call(project, env, *call) for _ in range(ROUNDS)]
                before, after, python = map(statistics.median, zip(*rounds, strict=True))
                measured = f"{before:.0f} ms before and {after:.0f} ms after; P is {python:.0f} ms"
                row(f"{label}, {FILES:,} files", measured, before + after, 4.5 * python, "4.5 P")
        finally:
            subprocess.run([PROGRAM, "daemon", "stop"], env=env, stdout=subprocess.DEVNULL, check=False)


if __name__ == "__main__":
    judge(main)
