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


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def timeless(text):
    return [line for line in re.sub(r"\d\d:\d\d:\d\d( to \d\d:\d\d:\d\d)?", "TIME", text).splitlines() if line]


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize(
    ("name", "shown"), [("undoing", "good"), ("finding", "Brought back"), ("protection", "cannot be undone")]
)
def test_the_shell_examples_run(project, name, shown):
    assert shown in bash("".join(blocks(ROOT / f"docs/{name}.md", "sh")))


@pytest.mark.parametrize(
    ("name", "before"), [("README.md", BEFORE_THE_README), ("docs/walkthrough.md", ""), ("docs/recovery.md", "")]
)
def test_a_terminal_shows_what_the_page_shows(tmp_path, name, before):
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
