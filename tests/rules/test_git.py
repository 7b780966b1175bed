import os
import shutil
import subprocess

import pytest

from shellguard.gitrepo.config import read_config
from shellguard.gitrepo.locate import find_repository
from tests.rules.reality import named, plan_of, run_and_check

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


def shell(line):
    return subprocess.run(["bash", "-ec", line], check=True, capture_output=True, text=True).stdout


def test_configuration_is_read_as_git_reads_it(project, home):
    (home / "more").write_text('[Alias] Up = "!echo \\"a;b\\" # kept" ; dropped\n')
    text = '\ufeff[include]\n path = ~/more\n[remote "Odd \\"x\\""]\n url = a \\\nb # c\n prune\n'
    (home / ".gitconfig").write_text(text, newline="\r\n")
    listed = [entry.partition("\n") for entry in shell("git config -lz").split("\0")[:-1]]
    settings = read_config(find_repository(str(project)), os.environ)
    assert [setting[:2] for setting in settings] == [(key, value if has else "true") for key, has, value in listed]


def test_an_alias_from_a_file_that_includes_itself(project, home):
    (home / ".gitconfig").write_text("[include]\npath = .gitconfig\n[alias]\nnuke = reset --hard\n")
    plan = plan_of("git nuke")
    assert (plan.doubts, named(plan)) == ((), {".git", "."})


def test_an_alias_that_the_line_redefines_is_a_doubt(project):
    shell("git config alias.s status")
    assert plan_of("git s").verdict == "read-only"
    assert plan_of("git config alias.s clean && git s").verdict == "opaque"


def test_only_a_hook_that_the_verb_runs_is_a_doubt(project):
    shell("mkdir hooks; touch hooks/pre-commit; chmod +x hooks/pre-commit; git config core.hooksPath hooks")
    assert plan_of("git commit -m x").doubts == ("git commit runs the pre-commit hook",)
    assert not plan_of("git add .").doubts


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("cd ../tree && git reset -q --hard", {".git", "../tree"}),
        ("git worktree remove --force tree", {".git", "../tree"}),
        ("git worktree move ../tree ../outside", {".git", "../tree", "../outside/tree"}),
    ],
)
def test_linked_worktrees(project, line, expected):
    shell("git worktree add -q ../tree other; echo x >> ../tree/a.txt")
    plan = plan_of(line)
    assert named(plan) == expected
    assert run_and_check(line, plan)


def test_a_submodule_has_its_own_trees(project):
    shell("git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add ~/lib lib; echo x >> lib/a.txt")
    plan = plan_of("git -C lib reset -q --hard")
    assert named(plan) == {".git/modules/lib", "lib"}
    assert run_and_check("git -C lib reset -q --hard", plan)


@pytest.mark.parametrize("ignores", ["*.log", "*.log\n!keep.log", "/x.log\nout/", "src/*.log", "**/out\n!src/**"])
@pytest.mark.parametrize("line", ["git clean -fd", "git clean -f", "cd src && git clean -fdX", "git clean -f 'src/*g'"])
def test_clean_removes_only_named_targets(project, ignores, line):
    (project / ".gitignore").write_text(ignores)
    shell("mkdir out src/out; touch x.log keep.log src/x.log src/pkg/keep.log out/a src/out/a.log")
    plan = plan_of(line)
    run_and_check(line, plan._replace(trees=()))
    assert not any("app.py" in path for path in named(plan))
