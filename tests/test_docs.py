"""The manual's examples run, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

from tests.support import bash
from tests.terminal import Terminal

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    ("name", "shown"), [("undoing", "merged"), ("finding", "Brought back"), ("protection", "cannot be undone")]
)
def test_the_shell_examples_run(project, name, shown):
    assert shown in bash("".join(blocks(ROOT / f"docs/{name}.md", "sh")))


def test_the_readme_shows_what_a_terminal_does(project):
    bash("mkdir src; touch src/app.py .env")
    for step in blocks(ROOT / "README.md", "console")[0].split("$ ")[1:]:
        command, *expected = step.splitlines()
        with Terminal(command.split(), NO_COLOR="1", TERM="dumb") as terminal:
            assert terminal.rest().splitlines()[-len(expected) :] == expected


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http|#)([^)#\s]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
    assert page.name == "README.md" or f"(docs/{page.name})" in PAGES[0].read_text()
