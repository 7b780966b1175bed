import os

import pytest

from shellguard.errors import EditFailed
from shellguard.operations.replacing import Replacement, is_blank, parse_replacements, replaced
from tests.support import bash, fingerprint, log, shellguard


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_the_encoding_and_line_ends_survive(encoding, end):
    edits = [Replacement("déjà réglé\ntwo", "1\n2\n3"), Replacement("last", "è\nend")]
    result = replaced(end.join(["déjà réglé", "two", "last"]).encode(encoding), edits)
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


@pytest.mark.parametrize(
    ("encoding", "text", "old", "new"),
    [
        ("utf-8", "name = x\n", "x", "café"),
        ("cp1251", "Привет всем, как ваши дела\n", "всем", "друзья"),
        ("shift_jis", "こんにちは世界、元気ですか\n", "世界", "日本"),
        ("cp1252", "Zürich\nname = x\n", "x", "y"),
        ("utf-16-be", "\ufeffname = x\n", "x", "café"),
        ("utf-32-be", "\ufeffname = x\n", "x", "café"),
        ("utf-8", "\x1b[31mfailed\x1b[0m\n" * 20 + "\x1b]0;title\ax\n", "x", "café"),
        ("utf-8", "\x1b(B\x1b[m x\n" + "a plain line\n" * 50, "x", "café"),
        ("cp1252", "\x1b[1mdéjà réglé\x1b[0m\n" * 20 + "x\n", "x", "y"),
        ("iso2022_jp", "こんにちは世界、元気ですか\n", "世界", "日本"),
    ],
)
def test_new_text_is_written_in_the_encoding_of_the_file(encoding, text, old, new):
    assert replaced(text.encode(encoding), [Replacement(old, new)]) == text.replace(old, new).encode(encoding)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"city = Z\xc3\xbcrich\n# \xff\nname = x\n", "not valid UTF-8"),
        (b"caf\xc3\xa9 \xff\nname = x\n", "not valid UTF-8"),
        ("Привет всем, как ваши дела\nname = x".encode("cp1251"), "cannot be written in the file's encoding"),
        (
            "こんにちは世界、元気ですか\nname = x".encode("iso2022_jp").replace(b"\x1b(B", b"\x1b(B" * 2),
            "would change bytes outside the edit",
        ),
        (b"\0\1\2name = x", "binary data"),
    ],
)
def test_an_edit_that_would_garble_the_file_is_refused(data, cause):
    with pytest.raises(EditFailed, match=cause):
        replaced(data, [Replacement("name = x", "name = café")])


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
