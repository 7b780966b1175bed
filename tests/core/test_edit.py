import os

import pytest

from shellguard.operations.edit import EditFailed, Replacement, is_blank, parse_replacements, replaced
from tests.support import bash, fingerprint, log, shellguard


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_the_encoding_and_line_ends_survive(encoding, end):
    edits = [Replacement("é\ntwo", "1\n2\n3"), Replacement("last", "è\nend")]
    result = replaced(end.join(["é", "two", "last"]).encode(encoding), edits)
    assert result == end.join(["1", "2", "3", "è", "end"]).encode(encoding)


@pytest.mark.parametrize(
    ("edits", "cause"),
    [
        ('[{"old": "aa", "new": ""}]', "more than once"),
        ('[{"old": "z", "new": ""}]', "matches nothing"),
        ('[{"old": "ab", "new": ""}, {"old": "bc", "new": ""}]', "overlap"),
        ('[{"old": "", "new": "x"}]', "empty"),
        ('[{"old": "b"}]', "needs the strings"),
        ("[", "not valid JSON"),
        pytest.param("[" * 100_000, "not valid JSON", id="nested"),
    ],
)
def test_bad_edits_name_their_cause(edits, cause):
    with pytest.raises(EditFailed, match=cause):
        replaced(b"aaabc", parse_replacements(edits.encode()))


def test_blank_content():
    assert all(is_blank(text.encode()) for text in ["", " \r\n", "\u200b\ufeff\u2060", "\u3164\u00a0"])
    assert is_blank(" \n".encode("utf-16"))
    assert not is_blank(b" .")


def test_edit_and_write_are_checkpoints(project):
    bash("chmod 751 settings.conf; ln -s settings.conf link")
    before = fingerprint(project)
    shellguard("edit", "link", input='[{"old": "slow", "new": "fast"}]')
    shellguard("write", "new/deep/file", input="text")
    assert bash("cat link new/deep/file; stat -c ' %a' settings.conf") == "speed = fast\ntext 751\n"
    shellguard("rollback", log()[-1]["id"])
    assert fingerprint(project) == before


def test_failures_change_nothing_and_stay_in_the_log(project):
    before = fingerprint(project)
    shellguard("write", "draft.txt", input=" ", status=1)
    shellguard("edit", "missing", input='[{"old": "a", "new": "b"}]', status=1)
    shellguard("edit", "draft.txt", "--verify", "false", input='[{"old": "draft", "new": "b"}]', status=1)
    assert fingerprint(project) == before
    assert [entry["state"] for entry in log() if entry["kind"] == "edit"] == ["rolled-back"] * 3
    shellguard("write", "draft.txt", "--allow-empty", input="")
    assert os.path.getsize("draft.txt") == 0
