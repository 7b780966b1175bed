"""Shims inside an opaque command."""

import os
import shutil
from pathlib import Path

import pytest

from tests.support import bash, fingerprint, guarded, log, shellguard


def run_script(text, *flags, **options):
    path = Path(os.environ["HOME"]).parent / "script.sh"
    path.write_text(text)
    return shellguard("run", *flags, "--", "sh", path, **options)


def test_a_call_three_scripts_deep_joins_the_checkpoint(project, papers, home, either_way):
    Path("a.sh").write_text('rm draft.txt; sh b.sh "$HOME/papers"')
    Path("b.sh").write_text('sh c.sh "$1"')
    Path("c.sh").write_text('sed -i s/only/no/ "$1/essay.txt"; mv "$1" "$1.old"; rm -r "$1.old"')
    before = fingerprint(home)
    guarded("sh a.sh")
    assert not papers.exists()
    assert [entry["command"] for entry in log()] == ["sh a.sh"]
    shellguard("undo")
    assert fingerprint(home) == before


@pytest.mark.parametrize(
    "text",
    [
        "rm -r node_modules",
        "rm -r lib",
        "rm lib/big.bin",
        "rm -r away/",
        "rm away/essay.txt",
        "cp draft.txt pointer",
        "cd .. && rm -r project",
        'mv ~/papers "$TMPDIR/mine" && rm -r "$TMPDIR/mine"',
        "mv ~/papers here && rm -r here",
        "git reset -q --hard HEAD~ && git branch -qD side",
    ],
)
def test_what_the_snapshot_lacks_is_saved_by_the_call(project, papers, home, monkeypatch, text):
    monkeypatch.setenv("SHELLGUARD_MAX_FILE_SIZE_MB", "0.1")
    bash("mkdir -p node_modules/a; echo patched > node_modules/a/b.js; head -c 200000 /dev/zero > lib/big.bin")
    bash("ln -s ../papers away; ln -s ../papers/essay.txt pointer")
    before = fingerprint(home)
    run_script(text, status=1 if text.endswith("/") else 0)
    assert fingerprint(home) != before
    shellguard("undo", log("--everywhere")[0]["id"], cwd=home)
    assert fingerprint(home) == before


def test_temporary_files_do_not_come_back(project, papers, tmp_path):
    (tmp_path / "tmp/older").write_text("not the script's")
    run_script("""set -e
        one=$(mktemp -d); echo x > "$one/file"; rm -r "$one"
        two=$(mktemp); rm "$two" ~/papers/essay.txt "$TMPDIR/older"
        echo x > scratch; cp scratch ~/scratch; rm scratch ~/scratch
        repository=$(mktemp -d); cd "$repository"; git init -q; echo x > file; git add file; git commit -qm x
        git -c alias.odd='!unknown-program' odd 2>/dev/null || true
        cd /; rm -rf "$repository"
    """)
    assert {change["path"] for change in log()[0]["changes"]} == {f"{papers}/essay.txt", f"{tmp_path}/tmp/older"}
    shellguard("undo")
    assert os.listdir(tmp_path / "tmp") == ["older"]


def test_a_script_that_changes_home_still_saves_to_the_commands_store(project, papers, tmp_path, monkeypatch):
    monkeypatch.delenv("SHELLGUARD_HOME")
    (tmp_path / "other").mkdir()
    run_script(f"unset XDG_DATA_HOME; HOME={tmp_path}/other; rm -r {papers}")
    assert os.listdir(tmp_path / "other") == []
    shellguard("undo")
    assert (papers / "essay.txt").exists()


def test_a_refusal_stops_that_call_only(project):
    done = run_script('rm -r "$SHELLGUARD_HOME"; echo $?; rm draft.txt')
    assert done.stdout == "125\n"
    assert "refused" in done.stderr
    assert [change["path"] for change in log()[0]["changes"]] == [f"{project}/draft.txt"]


def test_unprotected_reaches_the_calls_of_that_command(project, papers, monkeypatch):
    monkeypatch.setenv("SHELLGUARD_MAX_TOTAL_SIZE_MB", "1")
    (papers / "big").write_bytes(os.urandom(2 << 20))
    run_script("truncate -s 0 ~/papers/big", status=125)
    assert "not saved" in run_script("truncate -s 0 ~/papers/big", "--unprotected").stderr
    assert (papers / "big").stat().st_size == 0


def test_an_effect_is_told_once(project, tmp_path):
    bash(f"git init -q --bare {tmp_path}/remote; git remote add origin {tmp_path}/remote")
    assert (
        guarded('git push -q origin main; sh -c "$(echo :)"; ./missing || true').stderr.count("cannot be undone") == 1
    )
    assert run_script("git push -q origin side").stderr.count("cannot be undone") == 1


def test_only_opaque_commands_get_the_shims_and_the_setting_turns_them_off(project, monkeypatch):
    folder = shellguard("shims", "path").stdout.strip()
    assert run_script('echo "$PATH"').stdout == f"{folder}:{os.environ['PATH']}\n"
    assert guarded('echo "$PATH"; rm draft.txt').stdout == f"{os.environ['PATH']}\n"
    monkeypatch.setenv("SHELLGUARD_SHIMS", "false")
    assert run_script('echo "$PATH"').stdout == f"{os.environ['PATH']}\n"


def test_a_child_that_outlives_the_command_is_guarded_by_itself(project, tmp_path):
    variables = run_script('echo "$SHELLGUARD_CHECKPOINT"; echo "$PATH"').stdout.splitlines()
    assert os.listdir(tmp_path / "store/covers") == []
    bash("rm draft.txt", env={**os.environ, "SHELLGUARD_CHECKPOINT": variables[0], "PATH": variables[1]})
    assert [entry["command"] for entry in log()] == ["rm draft.txt"]


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_a_path_that_a_build_recorded_works_afterwards(project):
    run_script("""printf 'all:\\n\\t@%s s/slow/fast/ settings.conf\\n' "$(command -v sed)" > Makefile""")
    assert "/shims/sed" in Path("Makefile").read_text()
    assert bash("make --no-print-directory") == "speed = fast\n"
