"""Undo never reaches past what was meant, and says exactly what is still in force."""

import json
import os
import time
from pathlib import Path

import pytest

from shellguard.errors import NothingToDo, StoreError
from shellguard.operations import history, undo, wording
from shellguard.operations.inbox import notice_text, take_notices
from shellguard.operations.selection import Selection
from shellguard.store.locks import RESTORE_LOCK
from tests.support import bash, fingerprint, guarded, log, shellguard

GOOD_EDIT = "sed -i s/slow/fast/ settings.conf"
DROP = "test -e never && psql -c 'drop table users'"
PUSH = "test -e never && git push"
CLASH = "echo theirs > HISTORY; rm draft.txt"


@pytest.fixture
def standing(guard):
    """Whether a checkpoint is undone, and the names of what remains of it."""

    def look(number):
        with guard.history() as context:
            checkpoint = context.store.journal.get(number)
            found = history.checkpoint_json(checkpoint, history.file_changes(context, checkpoint))
        return found["undone"], [os.path.basename(each.get("path") or each["kind"]) for each in found["remaining"]]

    return look


def stops(project, attempt):
    """All that is said by a restore that changes nothing."""
    before = fingerprint(project)
    with pytest.raises(NothingToDo) as stop:
        attempt()
    assert fingerprint(project) == before
    return "\n".join([stop.value.message, *stop.value.hints])


@pytest.mark.parametrize("loss", [DROP, "rm .secret"])
def test_undo_stops_at_a_loss_that_it_cannot_take_back(project, guard, standing, monkeypatch, loss):
    monkeypatch.setenv("SHELLGUARD_EXCLUDE", ".secret")
    good, bad = guard.run(GOOD_EDIT), guard.run(loss)
    for options in ({}, {}, {"all": True}, {"dry_run": True}):
        said = stops(project, lambda options=options: guard.undo(**options))
        assert f"{bad} ({loss}) cannot be taken back" in said
        assert said.endswith(f"shellguard undo {good}")
    report = guard.undo(Selection(bad))
    assert (report.id, report.undid, report.exit_status) == (None, (), 3)
    assert standing(bad) == (False, ["database" if loss == DROP else ".secret"])
    assert len(log()) == 2


def test_a_second_undo_stops_at_the_table_that_the_first_left_dropped(project, guard, standing):
    guard.run(GOOD_EDIT)
    bad = guard.run(f"rm draft.txt; {DROP}")
    assert wording.headline(guard.undo())[0].startswith(f"Undid part of {bad}")
    assert standing(bad) == (True, ["database"])
    assert "the rest of" in stops(project, guard.undo)


def test_a_harmless_effect_is_passed_with_a_mention(project, guard):
    good, push = guard.run(GOOD_EDIT), guard.run(PUSH)
    report = guard.undo()
    assert ([c.id for c in report.undid], report.exit_status) == ([good], 0)
    assert f"passed over {push}" in report.notes[0]
    assert f"passed over {push}" in stops(project, guard.undo)


@pytest.mark.parametrize("line", [CLASH, "echo theirs > HISTORY"])
def test_what_was_kept_stays_first_in_line(project, guard, standing, line):
    good, bad = guard.run(GOOD_EDIT), guard.run(line)
    Path("HISTORY").write_text("mine\n")
    assert guard.undo().exit_status == 3
    assert standing(bad) == (line == CLASH, ["HISTORY"])
    said = stops(project, guard.undo)
    assert "shellguard undo --all" in said and f"shellguard undo {good}" in said
    Path("draft.txt").write_text("newer\n")
    assert [c.id for c in guard.undo(all=True).undid] == [bad]
    assert bash("cat HISTORY draft.txt settings.conf") == "two\nnewer\nspeed = fast\n"
    assert standing(bad) == (True, [])
    assert [c.id for c in guard.undo().undid] == [good]


def test_the_hint_overwrites_what_was_kept_and_not_what_was_merged(project, guard):
    guard.run(f"{CLASH}; sed -i 1d lib/main.txt")
    bash("echo mine > HISTORY; echo mine >> lib/main.txt")
    assert ": shellguard undo 1 HISTORY --all\n" in shellguard("undo", status=3).stdout


def test_redo_walks_back_through_a_retry(project, guard, standing):
    bad = guard.run(CLASH)
    Path("HISTORY").write_text("mine\n")
    guard.undo()
    guard.undo(all=True)
    guard.redo()
    assert standing(bad) == (True, ["HISTORY"])
    redone = guard.redo()
    assert standing(bad) == (False, ["HISTORY", "draft.txt"])
    guard.undo(Selection(redone.id))
    assert standing(bad) == (True, ["HISTORY"])


def test_an_unsure_change_is_retried_with_inferred(project, guard, monkeypatch):
    monkeypatch.setenv("SHELLGUARD_TRUST_SECONDS", "0")
    guard.run(GOOD_EDIT)
    guard.run("""perl -e 'open F, ">HISTORY"'""")
    assert guard.undo().exit_status == 3
    assert "shellguard undo --inferred" in stops(project, guard.undo)
    guard.undo(inferred=True)
    assert bash("cat HISTORY settings.conf") == "two\nspeed = fast\n"


def test_a_turn_is_retried_where_it_was_kept(project, guard):
    for line in (GOOD_EDIT, CLASH):
        guard.run(line, session="s", turn="1")
    Path("HISTORY").write_text("mine\n")
    assert shellguard("undo", "--turn", "1", status=3).stdout.count(": shellguard undo --turn 1 --all") == 1
    Path("settings.conf").write_text("newer\n")
    guard.undo(Selection(turn="1"), all=True)
    assert bash("cat HISTORY settings.conf") == "two\nnewer\n"


def test_each_command_of_a_turn_answers_for_its_own_lines(project, guard, standing):
    first, second = (guard.run(f"sed -i {n}s/line/LINE/ lib/main.txt", turn="1") for n in (1, 20))
    bash("sed -i 1s/LINE/mine/ lib/main.txt")
    assert [c.id for c in guard.undo(Selection(turn="1")).undid] == [second]
    assert (standing(first), standing(second)) == ((False, ["main.txt"]), (True, []))


def test_a_move_is_reported_as_taken_back_though_the_edit_in_it_is_kept(project, guard, standing):
    number = guard.run("mv draft.txt HISTORY; echo theirs >> HISTORY")
    bash("echo mine > HISTORY")
    report = guard.undo()
    assert bash("cat draft.txt HISTORY") == "mine\ntwo\n"
    assert wording.headline(report)[0].startswith(f"Undid part of {number}")


def test_paths_taken_back_one_by_one_add_up(project, guard, standing):
    number = guard.run("rm draft.txt HISTORY", session="s")
    report = guard.undo(Selection(paths=(str(project / "HISTORY"),)))
    assert wording.headline(report) == [f"Undid part of {number}: rm draft.txt HISTORY"]
    assert standing(number) == (False, ["draft.txt"])
    assert "[partly undone]" in shellguard("log").stdout
    assert f"still in force: {project}/draft.txt" in shellguard("show", number).stdout
    told = notice_text(take_notices(os.environ, str(project), "s"))
    assert "Taken back, in part: rm" in told and f"left them:\n- {project}/draft.txt" in told
    Path("HISTORY").write_text("newer\n")
    report = guard.undo()
    assert (wording.headline(report)[0].partition(":")[0], report.exit_status) == (f"Undid the rest of {number}", 0)
    assert standing(number) == (True, [])
    guard.redo()
    assert standing(number) == (False, ["draft.txt"])


def test_one_file_of_a_rollback_concerns_one_command(project, guard):
    first, *_ = (guard.run(line, session="s") for line in ("rm draft.txt", "rm HISTORY", DROP))
    report = json.loads(shellguard("rollback", first, "draft.txt", "--json").stdout)
    assert (report["undid"], report["effects"]) == ([first], [])
    assert take_notices(os.environ, str(project), "s")[0].commands == ("rm draft.txt",)


def test_the_inbox_names_an_effect_that_a_turn_leaves(project, guard):
    for line in (GOOD_EDIT, DROP):
        guard.run(line, session="s", turn="1")
    assert wording.headline(guard.undo(Selection(turn="1"))) == [f"Could not undo 2: {DROP}", f"Undid 1: {GOOD_EDIT}"]
    (notice,) = take_notices(os.environ, str(project), "s")
    assert (notice.commands, [effect.kind for effect in notice.effects]) == ((GOOD_EDIT,), ["database"])


def test_a_command_that_was_put_right_by_hand_is_done_with(project, guard, standing):
    number = guard.run(GOOD_EDIT)
    bash("git checkout settings.conf")
    assert guard.undo().exit_status == 0
    assert standing(number) == (True, [])


def test_a_redo_that_can_do_nothing_uses_nothing_up(project, guard):
    guard.run(GOOD_EDIT)
    guard.run("echo theirs > HISTORY")
    guard.undo()
    guard.undo()
    Path("settings.conf").write_text("mine\n")
    assert wording.headline(guard.redo()) == ["Could not redo what checkpoint 4 took back"]
    assert "shellguard redo --all" in stops(project, guard.redo)
    assert [entry["kind"] for entry in log()] == ["undo", "undo", "command", "command"]
    shellguard("redo", "--all")
    assert bash("cat HISTORY settings.conf") == "two\nspeed = fast\n"


@pytest.mark.parametrize("line", ["rm draft.txt", "perl -e 'unlink qw(draft.txt)'", DROP])
def test_undo_stops_at_a_running_command_that_has_destroyed_something(project, guard, line):
    good = guard.run(GOOD_EDIT, turn="1")
    running = guard.begin(line, turn="1")
    bash(line, check=False)
    said = stops(project, guard.undo)
    assert "is still running" in said and f"shellguard undo {good + 1}" in said and f"shellguard undo {good}" in said
    assert "is still running" in guard.undo(Selection(turn="1")).notes[0]
    assert guard.finish(running) == good + 1


def test_undo_passes_a_running_command_that_has_only_added(project, guard):
    good = guard.run(GOOD_EDIT)
    guard.begin("./serve >> HISTORY")
    bash("echo started >> HISTORY; touch server.pid")
    assert [c.id for c in guard.undo().undid] == [good]


def test_undo_may_write_its_report_over_a_file_inside_a_guarded_line(project, guard):
    guard.run(GOOD_EDIT)
    guarded("shellguard undo > draft.txt")
    assert Path("draft.txt").read_text().startswith("Undid 1")


def test_a_file_emptied_while_another_process_had_it_open_is_not_passed_over(project, guard):
    guard.run(GOOD_EDIT)
    with open("draft.txt", "a"):
        bad = guard.run("perl -e 'truncate qw(draft.txt), 0'")
    assert [tried.checkpoint.id for tried in guard.undo().tried] == [bad]
    assert "fast" in Path("settings.conf").read_text()


@pytest.mark.parametrize("line", ["cat draft.txt", "perl -e 1"])
@pytest.mark.parametrize("wanted", [Selection(turn="last"), Selection(turn="2"), Selection(session="last")])
def test_the_last_turn_may_have_changed_nothing(project, guard, line, wanted):
    guard.run(GOOD_EDIT, session="s", turn="20")
    guard.run(line, session="t" if wanted.session else "s", turn="2")
    said = stops(project, lambda: guard.undo(wanted))
    assert wanted.session or said.endswith("shellguard undo --session s --turn 20")


def test_a_prompt_alone_makes_a_turn(project, guard):
    guard.run(GOOD_EDIT, agent="claude", session="s", turn="1")
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": str(project), "prompt": "why?"}
    shellguard("hook", "claude", input=json.dumps(event))
    stops(project, lambda: guard.undo(Selection(turn="last")))


def test_a_quiet_turn_in_another_project_is_not_the_last_here(project, guard, tmp_path):
    number = guard.run(GOOD_EDIT, session="s", turn="1")
    guard.run("true", session="t", turn="1", cwd=str(tmp_path))
    assert [c.id for c in guard.undo(Selection(turn="last")).undid] == [number]


@pytest.mark.parametrize("flags", [(), ("--all",)])
@pytest.mark.parametrize(("ours", "theirs"), [(".", "../review"), (".", "out/review"), ("../review", ".")])
def test_rollback_leaves_other_work_trees_alone(project, guard, monkeypatch, ours, theirs, flags):
    bash(f"git worktree add -q {theirs if ours == '.' else ours} side")
    ours, theirs = (os.path.realpath(folder) for folder in (ours, theirs))
    monkeypatch.chdir(ours)
    first = guard.run("perl -e 'unlink qw(settings.conf)'")
    guard.run("git commit -qam ours")
    guard.run(f"git -C {theirs} commit -q --allow-empty -m afar")
    monkeypatch.chdir(theirs)
    guard.run("echo fix > fix.txt; git add fix.txt; git commit -qm theirs; git branch spare")
    look = f"cd {theirs}; git log --format=%s; git reflog spare; git status --short; cat fix.txt"
    before = bash(look)
    monkeypatch.chdir(ours)
    assert "is left alone" in shellguard("rollback", first, *flags).stdout
    assert bash(look) == before
    assert Path("settings.conf").exists() and "ours" not in bash("git log --format=%s")


def test_rollback_removes_a_work_tree_that_its_commands_made(project, guard):
    first = guard.run("git worktree add -q ../review side")
    assert guard.rollback(first).exit_status == 0
    assert not Path("../review").exists()


def test_undo_leaves_the_commit_of_another_work_tree(project, guard, monkeypatch):
    bash("git worktree add -q ../review side")
    guard.run(GOOD_EDIT)
    monkeypatch.chdir("../review")
    guard.run("git commit -q --allow-empty -m theirs")
    assert shellguard("undo", cwd=project).stdout.startswith("Undid 1")


def test_a_clock_that_is_set_back_hides_no_change(project, guard, monkeypatch):
    now = time.time
    with monkeypatch.context() as ahead:
        ahead.setattr(time, "time", lambda: now() + 3600)
        guard.run("echo one > draft.txt")
    guard.run("""perl -e 'unlink qw(draft.txt); open F, ">HISTORY"'""")
    assert guard.undo().exit_status == 0
    assert bash("cat draft.txt HISTORY") == "one\ntwo\n"


def test_a_loss_below_the_longest_path_is_admitted(project, guard):
    bash("mkdir deep; cd deep; for n in $(seq 22); do d=$(printf %0200d $n); mkdir $d; cd $d; done; echo work > keep")
    guard.run("""python3 -c "import shutil; shutil.rmtree('deep')" """)
    assert guard.undo().exit_status == 3


def test_an_undo_that_is_suspended_gets_the_next_one_an_answer(project, guard, monkeypatch):
    guard.run(GOOD_EDIT)
    monkeypatch.setattr(undo, "_PATIENCE_SECONDS", 0.05)
    with guard.history() as context, context.store.lock(RESTORE_LOCK), pytest.raises(StoreError, match="another undo"):
        guard.undo()


def test_what_is_in_force_travels_in_an_export(project, guard, tmp_path, monkeypatch):
    guard.run(CLASH)
    Path("HISTORY").write_text("mine\n")
    guard.undo()
    shellguard("export", tmp_path / "x.bundle")
    monkeypatch.setenv("SHELLGUARD_HOME", str(tmp_path / "second"))
    monkeypatch.setenv("SHELLGUARD_RESIDENT", "false")
    shellguard("import", tmp_path / "x.bundle", "--root", project)
    assert log()[-1]["remaining"] == [{"path": str(project / "HISTORY")}]
