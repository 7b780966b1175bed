"""The manual's examples run, its links and commands exist, and `--help` is whole."""

import re
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from completions.surface import read_surface
from shellguard.cli.app import app
from shellguard.system.text import quoted
from tests.support import bash
from tests.terminal import Terminal

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
BEFORE_THE_README = """
mkdir photos; touch notes.txt photos/cat.jpg
echo 'import shutil; shutil.rmtree("photos")' > tidy.py
sqlite3 shop.db 'CREATE TABLE orders (id)'
"""
AN_AGENTS_TURN = """
git init -q; mkdir src data; touch data/{1..12}; echo one | tee src/app.py > README.md
git add src; git commit -qm one; echo two > src/app.py
shellguard hook claude > /dev/null <<< '{"hook_event_name": "UserPromptSubmit", "cwd": "'$PWD'",
    "session_id": "s", "prompt_id": "t", "prompt": "tidy up the project"}'
for line in 'rm -r data' 'git checkout -- .' 'echo more >> README.md'; do
    shellguard run --agent claude --session s --turn t -c "$line" 2> /dev/null
done
"""
SECRETS = """
mkdir secrets ~/app; echo one > .env; echo two > secrets/key; echo three > notes.txt
shellguard run -- rm -r .env secrets; shellguard run -- rm draft.txt; shellguard run -- rm notes.txt
"""
# For each page: what happens before its `console` blocks.
TRANSCRIPTS = {
    "README.md": BEFORE_THE_README,
    "docs/walkthrough.md": "",
    "docs/recovery.md": "",
    "docs/finding.md": AN_AGENTS_TURN,
}
# For each page: what happens before its `sh` blocks, and something that they print.
SCRIPTS = {
    "docs/undoing.md": ("", "good"),
    "docs/finding.md": ("", "Brought back"),
    "docs/protection.md": ("", "cannot be undone"),
    "docs/settings.md": ("mkdir datasets\n", ""),
    "docs/store.md": (SECRETS, "restored  notes.txt"),
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def timeless(text):
    return [line for line in re.sub(r"\d\d:\d\d:\d\d( to \d\d:\d\d:\d\d)?", "TIME", text).splitlines() if line]


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("name", SCRIPTS)
def test_the_shell_examples_run(project, name):
    before, shown = SCRIPTS[name]
    assert shown in bash(before + "".join(blocks(ROOT / name, "sh")))


def test_no_page_has_examples_that_never_run():
    def having(language):
        return {str(page.relative_to(ROOT)) for page in PAGES if blocks(page, language)}

    # tests/services has the server for that one.
    assert having("sh") == {*SCRIPTS, "docs/effects.md"}
    assert having("console") == set(TRANSCRIPTS)


def test_each_line_for_a_symptom_works(project):
    table = (ROOT / "docs/recovery.md").read_text().split("## By symptom")[1].split("\n## ")[0]
    lines = dict.fromkeys(re.findall(r"`(shellguard [^`]*)`", table))
    del lines["shellguard ui"]
    bash('for i in 1 2 3 4 5 6 7; do shellguard run -c "echo some words $i > notes.txt"; done')
    for line in lines:
        # Each has a fresh loss to look at. No history reaches back to yesterday.
        bash("echo some words > notes.txt; shellguard run --agent claude --session s --turn t -- rm notes.txt")
        first = "shellguard undo; " * (line == "shellguard redo")
        trial = " --dry-run" * (line.split()[1] in ("undo", "rollback"))
        assert bash(first + line.replace("yesterday", "7") + trial + " || [ $? = 3 ]"), line


@pytest.mark.parametrize("name", TRANSCRIPTS)
def test_a_terminal_shows_what_the_page_shows(tmp_path, name):
    before = TRANSCRIPTS[name]
    if "sqlite3" in before and not shutil.which("sqlite3"):
        pytest.skip("needs sqlite3")
    shown = "".join(blocks(ROOT / name, "console"))
    script = [f"mkdir {tmp_path}/empty; cd {tmp_path}/empty", before]
    for line in re.findall(r"^\$ (.*)", shown, re.MULTILINE):
        script.append(f"status=$?; echo {quoted('$ ' + line)}; (exit $status); {line}")
    with Terminal(["bash", "-c", "\n".join(script)], NO_COLOR="1", TERM="dumb", PAGER="") as terminal:
        seen = [line for line in timeless(terminal.rest()) if "copies of what commands destroy" not in line]
    assert seen == timeless(shown)


@every_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{path}#{anchor}"
    assert page.name == "README.md" or f"(docs/{page.name})" in PAGES[0].read_text()


def test_the_commands_and_options_that_are_named_exist():
    options = {c.path[0]: {flag for o in c.options for flag in o.flags} for c in read_surface().children}
    for page in PAGES:
        for name, rest in re.findall(r"(?:`|^    |^\$ )shellguard (\w+)([^`\n#']*)", page.read_text(), re.MULTILINE):
            named = set(re.findall(r" (--?\w[\w-]*)", rest.partition(" -- ")[0]))
            assert name in options and named <= options[name] | {"--help"}, f"{page.name}: {name}{rest}"


def test_help_starts_with_undo_and_cuts_no_summary_short():
    surface = read_surface()
    assert surface.children[0].path == ("undo",)
    for group in (command for command in surface.walk() if command.children):
        shown = " ".join(CliRunner().invoke(app, [*group.path, "--help"]).output.split())
        assert [c.path for c in group.children if f"{c.path[-1]} {c.summary}." not in shown] == []
