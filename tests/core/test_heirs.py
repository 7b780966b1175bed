"""A copy or an archive stays on the disk for as long as its original is not back."""

import resource

import pytest

from tests.support import bash, fingerprint, guarded, shellguard

COPY, ARCHIVE = "cp data/notes heir && rm data/notes", "gzip data/notes"


@pytest.mark.parametrize(
    ("line", "heir", "later", "mend"),
    [
        (ARCHIVE, "data/notes.gz", "echo fresh > data/notes", "rm data/notes"),
        (COPY, "heir", "rmdir data; ln -s /nowhere data", "rm data; mkdir data"),
        ("cp data/notes older; rm data/notes", "older", "echo fresh > data/notes", "rm data/notes"),
    ],
)
def test_it_stays_until_the_old_place_is_free(home, line, heir, later, mend):
    bash("mkdir data; echo work > data/notes; echo older > older")
    before = fingerprint(home)
    guarded(line)
    bash(later)
    shellguard("undo", status=3)
    assert bash(f"zcat -f {heir}") == "work\n"
    bash(mend)
    shellguard("undo")
    assert fingerprint(home) == before


def test_it_stays_if_the_original_cannot_be_written(home):
    bash("mkdir data; yes | head -c 3000000 > data/notes")
    guarded("gzip < data/notes > data/notes.gz; : > data/notes; rm data/notes")
    shellguard("undo", status=3, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**21, 2**21)))
    assert (home / "data/notes.gz").exists()


@pytest.mark.parametrize(
    ("excluded", "line", "heir"),
    [
        ("data/", "tar czf backup.tar.gz data; rm -r data", "backup.tar.gz"),
        ("data/", "cp -r data spare; rm -r data", "spare/notes"),
        ("notes", "tar cf backup.tar data; rm data/notes", "backup.tar"),
        ("notes", "cp data/notes spare; echo worse > data/notes", "spare"),
    ],
)
def test_it_stays_if_the_original_was_not_saved(home, monkeypatch, excluded, line, heir):
    monkeypatch.setenv("SHELLGUARD_EXCLUDE", excluded)
    bash("mkdir data; echo work > data/notes")
    guarded(f"{line}; echo by-product > other")
    shellguard("undo", status=3)
    assert (home / heir).exists()
    assert not (home / "other").exists()
