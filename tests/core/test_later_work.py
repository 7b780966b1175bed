"""Undo keeps what came after the command, and what others did while it ran."""

import random
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from shellguard.errors import NothingToDo, UsageError
from shellguard.operations import undo
from shellguard.operations.selection import Selection
from shellguard.resources.files.lines import merge
from tests.support import bash, fingerprint

SCRIPT = "perl -e '{}'"


def results(report):
    return {Path(entry.path).name: entry.result for entry in report.paths}


@contextmanager
def holding_open(path):
    with open(path, "ab", buffering=0) as file:
        process = subprocess.Popen(["sleep", "600"], stdout=file)
        try:
            yield file
        finally:
            process.kill()
            process.wait()


@pytest.mark.parametrize(
    ("encoding", "end"),
    [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-32", "\n"), ("latin-1", "\n"), ("utf-8", "\r")],
)
@pytest.mark.parametrize("distance", [1, 5])
def test_merging_keeps_the_encoding_and_line_ends(encoding, end, distance):
    def text(*edited):
        return end.join(f"{'É' if n in edited else 'é'}{n}" for n in range(9)).encode(encoding)

    assert merge(text(2), text(), text(2, 2 + distance)) == text(2 + distance)


def test_conflicts_and_binary_files_are_not_merged():
    assert merge(b"a\nb\n", b"a\nc\n", b"a\nd\n") is None
    assert merge(b"\0a\nb\nc\n", b"\0x\nb\nc\n", b"\0a\nb\ny\n") is None


def test_content_and_mode_merge_separately(project, guard):
    guard.run("sed -i 3d lib/main.txt; chmod 600 draft.txt")
    bash("sed -i '$d' lib/main.txt; chmod 755 lib/main.txt; echo mine > draft.txt")
    assert results(guard.undo(merge=False, dry_run=True))["main.txt"] == "kept"
    assert results(guard.undo()) == {"main.txt": "merged", "draft.txt": "restored"}
    assert bash("cat lib/main.txt draft.txt; stat -c %a lib/main.txt draft.txt") == bash(
        "seq -f 'line %g' 30; echo mine; echo 755; stat -c %a settings.conf"
    )


def test_a_conflict_is_kept_until_all_and_even_then_is_saved(project, guard):
    checkpoint = guard.run("echo theirs > draft.txt")
    bash("echo mine > draft.txt")
    assert guard.undo().exit_status == 3
    assert bash("cat draft.txt") == "mine\n"
    guard.undo(Selection(checkpoint), all=True)
    assert bash("cat draft.txt") == "draft\n"
    guard.redo()
    assert bash("cat draft.txt") == "mine\n"


def test_what_cannot_be_saved_first_is_kept_even_with_all(project, guard, monkeypatch):
    guard.run("echo theirs > draft.txt")
    monkeypatch.setenv("SHELLGUARD_EXCLUDE", "draft.txt")
    assert results(guard.undo(all=True)) == {"draft.txt": "kept"}
    assert bash("cat draft.txt") == "theirs\n"


def test_a_new_folder_stays_quietly_when_it_holds_other_files(project, guard):
    guard.run("mkdir made; touch made/theirs")
    bash("touch made/mine")
    assert guard.undo().exit_status == 0
    assert bash("ls made") == "mine\n"


def test_nothing_is_written_through_a_new_symlink(project, home, guard):
    guard.run("rm lib/inner/helper.txt")
    bash("mkdir ../elsewhere; rmdir lib/inner; ln -s ../../elsewhere lib/inner")
    assert guard.undo(all=True).exit_status == 3
    assert not any((home / "elsewhere").iterdir())


def test_a_long_command_does_not_claim_edits_but_its_deletions_return(project, guard, monkeypatch):
    monkeypatch.setenv("SHELLGUARD_TRUST_SECONDS", "0")
    checkpoint = guard.run(SCRIPT.format('unlink "draft.txt"'), meanwhile="echo mine > settings.conf")
    assert results(guard.undo()) == {"draft.txt": "restored", "settings.conf": "kept"}
    assert results(guard.undo(Selection(checkpoint), inferred=True))["settings.conf"] == "restored"


def test_what_another_checkpoint_names_is_never_claimed(project, guard):
    slow = guard.begin(SCRIPT.format("1"))
    guard.run("rm draft.txt")
    bash("echo x > settings.conf")
    assert results(guard.undo(Selection(guard.finish(slow)))) == {"settings.conf": "kept"}


def test_a_servers_log_makes_no_checkpoint_and_an_open_file_is_kept(project, guard, either_snapshot):
    with holding_open("out/server.log") as log:
        begun = guard.begin(SCRIPT.format("1"))
        log.write(b"request\n")
        assert guard.finish(begun) is None
        guard.run("echo > out/server.log")
        (entry,) = guard.undo().paths
    assert (entry.result, entry.reason.split()[0]) == ("kept", "sleep")


def test_a_database_is_not_restored_beside_a_newer_log(project, guard):
    bash("sqlite3 a.db 'pragma journal_mode=wal; create table t(x); create table u(x)'")
    checkpoint = guard.run("sqlite3 a.db 'drop table t'")
    bash("echo newer > a.db-wal")
    before = fingerprint(project)
    assert guard.undo().exit_status == 3
    assert fingerprint(project) == before
    guard.undo(Selection(checkpoint), all=True)
    assert bash("ls a.db*; sqlite3 a.db .tables").split() == ["a.db", "t", "u"]


@pytest.mark.parametrize("line", ["git reset -q --soft HEAD~", "git checkout -qb topic", "rm -rf .git; git init -q"])
def test_git_state_is_kept_whole_once_a_ref_has_moved(project, guard, line):
    guard.run(line)
    bash("git commit -q --allow-empty -m mine")
    before = fingerprint(project)
    assert results(guard.undo()) == {".git": "kept"}
    assert fingerprint(project) == before


def test_a_new_repository_with_a_commit_is_not_removed(home, guard, monkeypatch):
    guard.run("git init -q fresh")
    bash("git -C fresh commit -q --allow-empty -m mine")
    assert guard.undo().exit_status == 3
    assert bash("git -C fresh log --format=%s") == "mine\n"


def test_the_index_merges_by_entry(project, guard):
    guard.run("git add draft.txt")
    bash("git add lib/main.txt")
    assert guard.undo().exit_status == 0
    assert bash("git diff --cached --name-only") == "lib/main.txt\n"


def test_a_branch_returns_after_git_has_pruned_its_commits(project, guard):
    bash("git branch lone $(git commit-tree -m lone HEAD^{tree})")
    guard.run("git branch -D lone")
    bash("git reflog expire --expire=now --all; git gc -q --prune=now")
    assert guard.undo().exit_status == 0
    assert bash("git fsck >&2; git log --format=%s lone") == "lone\n"


def test_a_refreshed_index_is_no_change(project, guard):
    bash("touch -d yesterday settings.conf")
    assert guard.run(SCRIPT.format('system "git status"')) is None


def test_undo_by_path_goes_further_back_each_time(project, guard):
    guard.run("echo 1 > draft.txt; rm HISTORY")
    guard.run("echo 2 > draft.txt; rm .secret")
    for expected in ("1\n", "draft\n"):
        guard.undo(Selection(paths=("project/draft.txt",)))
        assert bash("cat draft.txt; test ! -e HISTORY -a ! -e .secret") == expected


def test_sessions_and_turns_match_by_prefix_and_last(project, guard):
    first = guard.run("rm draft.txt", session="alpha", turn="1")
    second = guard.run("rm HISTORY", session="alps", turn="1")
    with pytest.raises(UsageError, match="more than one session"):
        guard.undo(Selection(session="alp"))
    with pytest.raises(UsageError, match="more than one turn"):
        guard.undo(Selection(turn="1"))
    assert [c.id for c in guard.undo(Selection(turn="last")).undid] == [second]
    assert [c.id for c in guard.undo(Selection(session="alph")).undid] == [first]


def test_an_agent_undoes_only_its_own_session(project, guard, monkeypatch):
    own = guard.run("rm draft.txt", session="mine")
    guard.run("rm HISTORY", session="theirs")
    monkeypatch.setenv("SHELLGUARD_SESSION", "mine")
    assert [c.id for c in guard.undo().undid] == [own]
    with pytest.raises(NothingToDo):
        guard.undo()


def test_rolling_back_an_agent_keeps_the_users_commands_until_all(project, guard):
    before = fingerprint(project)
    first = guard.run("rm draft.txt", agent="a", session="s", turn="1")
    guard.run("rm HISTORY")
    bash("echo mine > settings.conf; mkdir new; touch new/file; git commit -qam mine")
    assert results(guard.rollback(first)) == {"draft.txt": "restored"}
    assert "all of" in guard.rollback(first, all=True).notes[0]
    assert fingerprint(project) == before


@pytest.mark.parametrize("seed", range(12))
def test_nothing_that_is_replaced_is_ever_unrecoverable(home, guard, monkeypatch, either_snapshot, seed):
    chance, work = random.Random(seed), home / "work"
    bash("mkdir work; for name in a b c; do seq 12 > work/$name; done")
    monkeypatch.chdir(work)

    def contents():
        return {path.name: path.read_bytes() for path in work.iterdir()}

    def edit(step):
        name, other = chance.sample("abcd", 2)
        line = chance.randint(1, 12)
        edits = [f"sed -i {line}s/$/-{step}/ {name}"] * 3
        return chance.choice([*edits, f"rm -f {name}", f"mv {name} {other}", f"seq {step} 30 > {name}"])

    replaced = []
    for step in range(30):
        before, checkpoint, action = contents(), None, chance.random()
        with suppress(NothingToDo):
            if action < 0.2:
                bash(edit(step), check=False)
                continue
            if action < 0.6:
                checkpoint = guard.run(
                    chance.choice(["{}", "rev <<< '{}' | rev | bash"]).format(edit(step)), agent=chance.choice("xy")
                )
            elif action < 0.8:
                checkpoint = guard.undo(Selection(agent=chance.choice([None, "x", "y"])), all=chance.random() < 0.3).id
            elif action < 0.9 and replaced:
                checkpoint = guard.rollback(chance.choice(replaced)[0], all=chance.random() < 0.3).id
            else:
                checkpoint = guard.redo().id
        after = contents()
        assert not any(b"<<<<" in data for data in after.values())
        # What has only moved is still there, and needs no copy.
        moved = {data for name, data in after.items() if before.get(name) != data}
        gone = {name: data for name, data in before.items() if after.get(name) != data and data not in moved}
        replaced += [(checkpoint, name, data) for name, data in gone.items()]
    assert replaced
    for checkpoint, name, data in replaced:
        guard.undo(Selection(checkpoint, (str(work / name),)), all=True)
        assert (work / name).read_bytes() == data


def test_a_snapshot_alone_has_nothing_to_undo(project, guard):
    with guard.history() as context:
        taken = undo.snapshot(context, str(project), "safe")
    with pytest.raises(NothingToDo, match="snapshot"):
        guard.undo(Selection(taken.id))
