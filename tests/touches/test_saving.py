"""What a program changes by itself comes back, wherever it is, and nothing else is claimed."""

import os
import shutil
import subprocess

import pytest

from shellguard.runner.launchers.deep import unavailable_reason
from tests.deep.support import changed, checkpoints, complaints, python_argv
from tests.deep.test_saving import CHANGES, RANDOM_CALLS
from tests.support import PROGRAM, bash, fingerprint, guarded, log, shellguard, wait_until
from tests.terminal import Terminal
from tests.touches.support import REPORT, python, start_python, stations

# A name that is resolved in a root of its own is left to the snapshot.
PROGRAMS = {name: code for name, code in CHANGES.items() if name != "openat2"}
PROGRAMS |= {f"random calls {seed}": RANDOM_CALLS.format(seed=seed) for seed in range(3)}


@pytest.mark.parametrize("code", PROGRAMS.values(), ids=PROGRAMS)
def test_it_finds_the_paths_that_deep_finds_and_they_come_back(home, documents, code, monkeypatch):
    # The shims would name some of the paths, and commits would differ by their time.
    for name, value in {
        "SHELLGUARD_SHIMS": "false",
        "GIT_AUTHOR_DATE": "@1 +0000",
        "GIT_COMMITTER_DATE": "@1 +0000",
    }.items():
        monkeypatch.setenv(name, value)
    before, found = fingerprint(home), []
    for flags in [()] if unavailable_reason() else [(), ("--deep",)]:
        assert not complaints(python(code, *flags).stderr)
        assert checkpoints()[0].coverage == "traced"
        # Undo leaves git's objects and logs, so the second run does not make them again.
        found.append([path for path in changed() if "/.git/objects" not in path and "/.git/logs" not in path])
        shellguard("undo")
        assert fingerprint(home) == before
    assert found[0] == found[-1] != []


def test_the_home_folder_needs_no_snapshot_and_no_warning(home, documents, either_way):
    assert python(f"os.remove({REPORT})", cwd=home).stderr == ""
    assert (checkpoints()[0].coverage, changed(), stations()) == ("traced", ["documents/report.txt"], [])


def test_the_setting_turns_it_off(documents, monkeypatch):
    monkeypatch.setenv("SHELLGUARD_PRELOAD", "false")
    assert python(f"os.remove({REPORT}); print(os.environ.get('LD_PRELOAD'))").stdout == "None\n"
    assert checkpoints() == []


def test_a_slow_command_claims_its_own_writes_and_not_the_users(project, monkeypatch, either_way):
    monkeypatch.setenv("SHELLGUARD_TRUST_SECONDS", "0")
    with start_python("open('project/HISTORY', 'w').write('x'); print(flush=True); input()") as command:
        command.stdout.readline()
        bash("echo edit >> draft.txt; rm settings.conf")
        assert command.communicate("\n") == ("", "")
    assert changed() == ["project/HISTORY"]
    shellguard("undo")
    assert bash("cat HISTORY draft.txt") == "two\ndraft\nedit\n"


def test_a_followed_neighbour_makes_no_author_unsure(project, monkeypatch):
    with start_python("open('project/its-own', 'w'); print(flush=True); input()") as server:
        server.stdout.readline()
        monkeypatch.setenv("SHELLGUARD_PRELOAD", "false")
        python("open('project/HISTORY', 'w')")
        assert changed() == ["project/HISTORY"]
        shellguard("undo", checkpoints()[0].id)
        server.communicate("\n")


def test_a_commands_change_ends_where_a_later_commands_begins(documents):
    with start_python(
        f"time.sleep(0.02); open({REPORT}, 'w').write('editor\\n'); print(flush=True); input()"
    ) as editor:
        editor.stdout.readline()
        guarded("echo later > ../documents/report.txt")
        editor.communicate("\n")
    shellguard("undo", "1", status=3)
    assert (documents / "report.txt").read_text() == "later\n"


def test_a_labelled_command_inside_it_keeps_its_changes_to_itself(documents):
    inner = "shellguard run --agent a -- rm documents/report.txt; shellguard undo 2; shellguard redo"
    assert python(f"os.system({inner!r}); os.remove('documents/latest')").stderr == ""
    assert [(entry["kind"], len(entry["changes"])) for entry in log("--everywhere")][-2:] == [("command", 1)] * 2


def test_a_temporary_name_that_a_shim_moves_is_not_brought_back(home, documents, either_way):
    before = fingerprint(home)
    guarded("cd ../documents; new=$(mktemp report.XXXXXX); echo new > $new; mv $new report.txt; rm -r $(echo letters)")
    shellguard("undo")
    assert fingerprint(home) == before


def test_a_check_is_followed_too(home, documents):
    before = fingerprint(home)
    guarded("git checkout -q -f side", "--verify", "perl -e 'unlink q(../documents/report.txt); exit 1'", status=1)
    assert fingerprint(home) == before


def test_an_inherited_descriptor_is_covered_but_output_is_not_claimed(documents, either_way):
    with open(documents / "report.txt", "r+") as report, open("output", "w") as output:
        argv = python_argv("os.write(0, b'x'); print('out')")
        subprocess.run([PROGRAM, "run", "--", *argv], stdin=report, stdout=output, check=True)
    assert changed() == ["documents/report.txt"]


def test_a_background_child_with_a_cleared_environment_is_followed(home, documents, either_way):
    os.mkfifo(home / "gate")
    child = "read line < gate; /bin/rm documents/report.txt; echo > done"
    python(f"import subprocess as s; s.Popen(['/bin/sh', '-c', {child!r}], env={{}}, stdout=-3, stderr=-3)")
    (home / "gate").write_text("\n")
    wait_until((home / "done").exists)
    shellguard("undo", "1", documents / "report.txt")
    assert (documents / "report.txt").read_text() == "report\n"


def test_a_sandbox_with_mounts_of_its_own_is_followed(documents):
    sandbox = ["bwrap", "--ro-bind", "/", "/", "--tmpfs", "/mnt", "--bind", documents, "/mnt/files"]
    if not shutil.which("bwrap") or subprocess.run([*sandbox, "true"]).returncode:
        pytest.skip("needs bubblewrap")
    assert shellguard("run", "--", *sandbox, "sh", "-c", "echo > /mnt/private; echo > /mnt/files/latest").stderr == ""
    assert changed() == ["documents/report.txt"]


def test_the_store_is_protected_and_the_rest_comes_back(home, documents, monkeypatch, tmp_path):
    monkeypatch.setenv("SHELLGUARD_HOME", str(home / "documents" / "store"))
    guarded("rm draft.txt")
    code = """
try: os.rename('documents', 'elsewhere')
except OSError as error: print(error.strerror)
shutil.rmtree('documents', ignore_errors=True)
"""
    done = python(code)
    assert (done.stdout, "undo needs the store" in done.stderr) == ("Read-only file system\n", True)
    shellguard("undo")
    shellguard("undo")
    assert bash("cat draft.txt ../documents/letters/first.txt") == "draft\nfirst\n"


@pytest.fixture
def too_big(documents, monkeypatch):
    monkeypatch.setenv("SHELLGUARD_MAX_TOTAL_SIZE_MB", "1")
    (documents / "big").write_bytes(os.urandom(2_000_000))
    return documents / "big"


@pytest.mark.parametrize(
    ("on_loss", "flags", "is_lost"),
    [("warn", (), True), ("refuse", (), False), ("ask", (), False), ("refuse", ("--unprotected",), True)],
)
def test_on_loss_decides_what_cannot_be_saved(too_big, monkeypatch, on_loss, flags, is_lost):
    monkeypatch.setenv("SHELLGUARD_ON_LOSS", on_loss)
    done = python("open('documents/big', 'w')", *flags, status=int(not is_lost))
    assert (too_big.stat().st_size == 0) == is_lost
    assert f"{'not saved:' if is_lost else 'stopped from changing'} {too_big}" in done.stderr
    assert [checkpoint.coverage for checkpoint in checkpoints()] == ["partial"] * is_lost


@pytest.mark.parametrize("answer", ["y", "n"])
def test_on_a_terminal_the_user_is_asked(too_big, answer):
    with Terminal([PROGRAM, "run", "--", *python_argv("open('documents/big', 'w')")], SHELLGUARD_ON_LOSS="ask") as tty:
        assert "max_total_size_mb" in tty.expect("[y/N]")
        tty.send(answer + "\n")
        tty.rest()
    assert (too_big.stat().st_size == 0) == (answer == "y")


@pytest.mark.parametrize(
    "ending", ["input()", "os.fork() and sys.exit(); open('gate').read()"], ids=["running", "left"]
)
def test_a_path_can_be_restored_while_the_program_lives(home, documents, ending):
    os.mkfifo(home / "gate")
    code = f"os.remove({REPORT}); print(flush=True); os.closerange(1, 3); {ending}"
    with start_python(code) as command:
        command.stdout.readline()
        try:
            shellguard("restore", documents / "report.txt")
        finally:
            command.communicate("\n") if ending == "input()" else (home / "gate").write_text("")
    assert (documents / "report.txt").read_text() == "report\n"


@pytest.mark.parametrize("place", ["documents", "project"])
def test_files_saved_on_a_guess_are_claimed_only_if_they_are_touched(home, documents, place):
    for number in range(300):
        (home / place / f"{number}.txt").write_text("old")
    code = f"""
time.sleep(0.05); os.chdir('{place}')
for n in range(100): os.remove(f'{{n}}.txt')
print(flush=True); input()
for n in range(100, 200): open(f'{{n}}.txt', 'w').write('new'); open(f'{{n}}.new', 'w')
"""
    with start_python(code) as command:
        command.stdout.readline()
        for number in range(150, 250):
            (home / place / f"{number}.txt").write_text("theirs")
        assert command.communicate("\n") == ("", "")
    assert len(changed()) == 300
    shellguard("undo")
    assert [(home / place / f"{n}.txt").read_text() for n in range(300)] == ["old"] * 150 + ["theirs"] * 100 + [
        "old"
    ] * 50


def test_a_file_that_is_renamed_onto_a_new_one_is_still_saved(home, documents):
    before = fingerprint(home)
    code = "os.chdir('documents'); open('x', 'w'); os.rename('report.txt', 'b'); open('report.txt', 'w')\n"
    python(code + "os.rename('b', 'report.txt'); open('report.txt', 'w')")
    shellguard("undo")
    assert fingerprint(home) == before


def test_a_shim_is_passed_by_only_when_it_has_nothing_to_save(home, documents):
    before = fingerprint(home)
    script = (
        "echo > own; sed -i '1e env | grep -c SHIM_TRIED' own; cat own; rm -f own absent; rm ../documents/report.txt"
    )
    assert guarded(f'$(echo sh) -c "{script}"').stdout.split()[0] == "0"
    shellguard("undo")
    assert fingerprint(home) == before
