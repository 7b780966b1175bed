"""What the server says about the history."""

import os
import random

import pytest

from shellguard.operations import open_history, timeline
from tests.support import bash, guarded, shellguard
from tests.web.support import add_checkpoints

TURN = {"agent": "claude", "session": "s", "turn": "1"}
FLAGS = [word for name, value in TURN.items() for word in (f"--{name}", value)]


def key(path):
    return os.fsencode(path).hex()


def test_the_first_page_does_not_read_a_huge_checkpoint(project):
    from shellguard.web import cards
    from shellguard.web.question import Question

    def steps_for_the_first_page(files):
        add_checkpoints(project, 1, files)
        steps = []
        with open_history(os.environ, str(project)) as context:
            context.store.journal._db.set_progress_handler(lambda: steps.append(1), 100)
            cards.page(context, str(project), Question(b"{}"))
            context.store.journal._db.set_progress_handler(None, 0)
        return len(steps)

    assert steps_for_the_first_page(100) * 3 > steps_for_the_first_page(20_000)


def test_a_list_can_be_resumed_after_any_entry(project):
    bash("touch .git-blame .git.txt; git init -q lib/nested")
    guarded("rm -rf .git .git-blame .git.txt .gitignore lib; mkdir empty; touch n{1..70}")
    with open_history(os.environ, str(project)) as context:
        chosen = [context.store.journal.get(1)]
        paths = [entry.change.path for entry in timeline.entries(context, chosen)]
        for position, path in enumerate(paths, 1):
            assert [entry.change.path for entry in timeline.entries(context, chosen, path)] == paths[position:]
    assert [path.removeprefix(f"{project}/") for path in paths] == [
        *(".git-blame", ".git.txt", ".git/", ".gitignore", "empty"),
        *("lib/inner/helper.txt", "lib/main.txt", "lib/nested/.git/"),
        *sorted(f"n{number}" for number in range(1, 71)),
    ]


def test_a_turn_shows_its_net_change(server, project):
    guarded("mkdir scratch; echo one > notes; echo x >> HISTORY", *FLAGS)
    guarded("touch scratch/file; git branch topic", *FLAGS)
    (project / "notes").write_text("mine\n")
    guarded("rm -r scratch; echo two >> notes; echo two > HISTORY", *FLAGS)
    guarded("rm draft.txt", *FLAGS[:-1], "10")
    page = server.ask("files", **TURN)
    assert [(file["name"], file["outsideEdits"]) for file in page["files"]] == [(".git", False), ("notes", True)]
    git, notes = (file["key"] for file in page["files"])
    assert server.ask("patch", **TURN, path=notes).endswith(b"@@ -0,0 +1,2 @@\n+mine\n+two\n")
    assert server.ask("diff", **TURN, path=git)["remarks"][0].startswith(".git/refs/heads/topic: nothing -> ")
    server.ask("restore", ids=server.ask("preview", **TURN, paths=[git])["ids"], paths=[git])
    assert bash("git branch --list topic; cat notes") == "mine\ntwo\n"


def test_search_is_literal_and_passes_over_the_workspaces_own_name(server):
    guarded("touch 100%_É.txt")
    guarded("rm -r lib")
    for text, expected in {"project": [], "%": [1], "0%_É": [1], "INNER/": [2], "rm -r": [2], "' OR 1": []}.items():
        assert [card["id"] for card in server.ask("timeline", text=text)["cards"]] == expected


def test_a_rollback_takes_nothing_that_its_preview_did_not_show(server, project):
    shellguard("snapshot")
    guarded("rm draft.txt")
    ids = server.ask("preview", ids=[1], rollback=True)["ids"]
    guarded("rm HISTORY")
    assert "changed since the preview" in server.ask("restore", 409, ids=ids, rollback=True)["error"]
    assert not (project / "draft.txt").exists()


def test_rows_carry_the_lines_and_numbers_of_both_sides(server, project):
    chance = random.Random(9)
    lines = [
        "def f():",
        '    """text',
        "# note",
        "",
        "--- a",
        "+++ b",
        "@@ -1 +1 @@",
        "diff --git",
        "\tx = 'é'",
        "\\ x",
    ]
    versions = {}
    for number in range(25):
        old = chance.choices(lines, k=chance.randint(1, 40))
        new = [chance.choice(lines) if chance.random() < 0.1 else line for line in old] + ["end"]
        versions[f"{number}.{chance.choice(['py', 'md', 'yaml', 'txt', 'c'])}"] = old, new
    for folder, side in (("old", 0), ("new", 1)):
        (project / folder).mkdir()
        for name, sides in versions.items():
            (project / folder / name).write_text("\n".join(sides[side]) + chance.choice(["", "\n"]))
    guarded("cp new/* old")
    for name, sides in versions.items():
        rows = server.ask("diff", ids=[1], path=key(project / "old" / name))["rows"]
        assert any(mark == "+" for mark, *_ in rows)
        for _, *numbers, pieces in rows:
            text = "".join(text for _, text in pieces)
            assert all(side[number - 1] == text for side, number in zip(sides, numbers, strict=True) if number)


def test_what_has_no_lines_or_odd_ones_is_explained(server, project):
    (project / "crlf").write_bytes(b"a\r\nb\r\n")
    (project / "odd").write_text("\u202eabc\n" + "x" * 5000 + "\n")
    guarded("rm crlf odd; chmod 700 HISTORY; touch empty; ln -sf HISTORY draft.txt; echo new > .secret")

    def diff(name, **more):
        return server.ask("diff", ids=[1], path=key(project / name), **more)

    def texts(name):
        return ["".join(text for _, text in row[3]) for row in diff(name)["rows"] if row[0] in "+-"]

    assert texts("crlf") == ["a", "b"]
    assert texts("odd") == ["\\u202eabc", "x" * 2000 + "… and 3,000 more characters"]
    assert diff("HISTORY")["remarks"][0].endswith(" to 700.")
    assert diff("empty")["remarks"] == ["Empty file added."]
    assert diff("draft.txt")["remarks"] == ["Changed from a file to a symlink."]
    assert texts("draft.txt") == ["draft", "HISTORY"]
    assert "rows" not in diff(".secret") and diff(".secret", reveal=True)["rows"]
    assert "secrets" in server.ask("patch", 409, ids=[1], path=key(project / ".secret"))["error"]


@pytest.mark.parametrize(
    ("name", "text", "is_secret"),
    [
        *((name, "", True) for name in (".env", "app/.env.local", "tls/server.KEY", "id_ed25519", "../.aws/config")),
        *((name, "", True) for name in ("config/secrets.yml", "client_secret_1.json", ".npmrc", "prod.tfvars")),
        *((name, "", False) for name in (".env.example", "id_ed25519.pub", "secrets.py", "environment.yml")),
        ("notes.md", "-----BEGIN OPENSSH PRIVATE KEY-----", True),
        ("app.py", "+ghp_" + "a" * 36, True),
        ("app.py", "-ghp_" + "a" * 36, True),
        ("app.py", "url = 'postgres://shop:sample@db/shop'", True),
        ("env.bak", "DEBUG=1\nexport DB_PASS=sample1", True),
        ("config/database.yml", "production:\n  password: sample1", True),
        ("settings.xml", "<password>sample1</password>", True),
        ("settings.py", "SECRET_KEY = 'sample1'", True),
        ("config/database.yml", "  password: ${DB_PASSWORD}\n  primary_key: id", False),
        ("app.py", "connect(password=password)\n    token: str", False),
        ("app.py", "token = read_token('https://example.com:8080/a@b')", False),
    ],
)
def test_what_looks_secret(name, text, is_secret):
    from shellguard.web.sensitive import looks_secret

    assert looks_secret(name, text) == is_secret
