from tests.support import bash, fingerprint, guarded, log, shellguard


def test_a_turn_that_opens_with_an_undo_still_takes_its_snapshot(project, monkeypatch):
    monkeypatch.setenv("SHELLGUARD_SESSION", "s")
    guarded("rm HISTORY", "--turn", "1")
    monkeypatch.setenv("SHELLGUARD_TURN", "2")
    shellguard("undo")
    before = fingerprint(project)
    guarded("rm draft.txt")
    bash("echo mine > settings.conf")
    shellguard("rollback", log()[0]["id"], "--all")
    assert fingerprint(project) == before
