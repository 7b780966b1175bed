"""What an undo says when it cannot do all that was asked."""

from tests.support import bash, guarded, shellguard


def test_a_purged_file_is_not_called_never_saved(home):
    bash("echo secret > f")
    guarded("rm f")
    shellguard("forget", "f")
    assert "no longer saved  f: purged" in shellguard("undo", 1, status=3).stdout
