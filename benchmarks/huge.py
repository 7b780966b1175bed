"""The first command in a tree of 500,000 files.  python -m benchmarks.huge [--files N]"""

import argparse
import os
import shutil
import subprocess
from pathlib import Path

from benchmarks.scratch import PROGRAM, call, make_tree, scratch_home, start_resident
from benchmarks.targets import judge, row

SECONDS, MEGABYTES = 3, 300
# For starting Python and opening the store, which `snapshot_seconds` does not count.
START_SECONDS = 0.5
TRACK = "find bulk -type f | git update-index --add --info-only --stdin"
KINDS = {"ignored": "echo bulk > .gitignore", "untracked": "true", "tracked": TRACK}
WORK = {"src/deep/edited.py": "old\nedited\n", "src/new.py": "new\n", "notes.txt": "notes\n"}
SCRIPT = "date +%s.%N > ../started\n" + "".join(f": > {name}\n" for name in WORK)


def first_command(kind: str, is_resident: bool, files: int) -> None:
    call("sh", "-c", "rm -rf .git .gitignore; git init -q; mkdir -p src/deep; echo old > src/deep/edited.py")
    Path("spoil.sh").write_text(SCRIPT)
    call("sh", "-c", f"git add src/deep spoil.sh && git commit -qm first && {KINDS[kind]}")
    for name, text in WORK.items():
        Path(name).write_text(text)
    os.environ.update(SHELLGUARD_RESIDENT=str(is_resident), SHELLGUARD_PRELOAD="false", SHELLGUARD_SHIMS="false")
    resident = start_resident() if is_resident else None
    began = float(subprocess.check_output(["date", "+%s.%N"]))
    command = subprocess.Popen([PROGRAM, "run", "--", "sh", "spoil.sh"], stderr=subprocess.DEVNULL)
    peak = os.wait4(command.pid, 0)[2].ru_maxrss / 1024
    if resident:
        peak = int(Path(f"/proc/{resident}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
    waited = float(Path("../started").read_text()) - began
    subprocess.run([PROGRAM, "undo", "--inferred"], capture_output=True, check=False)
    lost = sum(Path(name).read_text() != text for name, text in WORK.items())

    what = f"{files:,} {kind} files, {'with' if is_resident else 'without'} the resident process"
    row(f"{what}: wait", f"{waited:.1f} s", waited, SECONDS + START_SECONDS, f"{SECONDS} s, and the start")
    row(f"{what}: memory", f"{peak:.0f} MB", peak, MEGABYTES, f"{MEGABYTES} MB")
    row(f"{what}: uncommitted files lost", f"{lost} of {len(WORK)}", lost, 0, "none")
    call(PROGRAM, "daemon", "stop")
    shutil.rmtree(os.environ["SHELLGUARD_HOME"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=500_000)
    files = parser.parse_args().files
    with scratch_home() as home:
        os.chdir(make_tree(home / "project/bulk", files, size=200).parent)
        for kind in KINDS:
            for is_resident in (True, False):
                first_command(kind, is_resident, files)


if __name__ == "__main__":
    judge(main)
