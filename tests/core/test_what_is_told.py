"""What an undo says when it cannot do all that was asked."""

from tests.support import bash, guarded, shellguard


def test_a_purged_file_is_not_called_never_saved(home):
    bash("echo secret > f")
    guarded("rm f")
    shellguard("forget", "f")
    assert "no longer saved  f: purged" in shellguard("undo", 1, status=3).stdout


def test_a_move_whose_old_name_is_taken_is_told_once(home):
    bash("echo old > m")
    guarded("mv m n")
    bash("echo x > m")
    first, second = shellguard("undo", status=3).stdout, shellguard("undo", status=1).stderr
    assert first.count("n cannot move back") == second.count("m: n cannot move back") == 1
    assert "(1 path)" in first


def test_the_way_past_leads_to_something_that_can_come_back(home, monkeypatch):
    monkeypatch.setenv("SHELLGUARD_EXCLUDE", "*.key")
    bash("mkdir keys; for f in notes a.key b.key keys/c.key; do echo $f > $f; done")
    for line in ("rm notes", "rm a.key", "rm -r keys", "rm b.key"):
        guarded(line)
    assert "take back 1 (rm notes)" in shellguard("undo", status=1).stderr
