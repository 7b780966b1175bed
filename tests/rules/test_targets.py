"""What the examples' lists of paths cannot show."""

import os
import random
import shutil

import pytest

from shellguard.analysis import findings
from shellguard.model.plan import Declared, Plan
from tests.rules.reality import named, plan_of, run_and_check


@pytest.mark.parametrize(
    ("line", "unlinked"),
    [
        ("rm -r src a.txt", {"src", "a.txt"}),
        ("find docs -name '*.md' -delete", {"docs/guide.md"}),
        ("mv a.txt moved; shred -u b.txt", set()),
        ("echo x > src/app.py; rm -r src docs", {"docs"}),
        ("ln a.txt twin; echo x > twin; rm a.txt", set()),
        ("./edit; rm a.txt", set()),
    ],
)
def test_a_hard_link_is_offered_only_where_nothing_writes_in_place(project, line, unlinked):
    assert {os.path.relpath(target.path) for target in plan_of(line).targets if target.unlinks} == unlinked


def test_wget_names_the_next_free_number(project):
    assert named(plan_of("wget -q https://example.com/files/a.txt")) == {"a.txt", "a.txt.1"}


def test_shred_says_how_to_purge_the_copy(project):
    assert "shellguard forget 'my key'" in str(plan_of("shred 'my key'").warnings[0])


def test_sudo_and_setsid_are_noted(project):
    plan = plan_of("sudo -u root setsid rm a.txt")
    assert (plan.privileged, plan.background, named(plan)) == (True, True, {"a.txt"})


def test_a_guess_never_names_the_home_folder(project, home):
    plan = plan_of("echo x > new/x; cp -r new/. ~; cat old.tar | tar x -C ~")
    assert named(plan) == {"new/x", "../a.txt", "../docs"}
    assert str(home) in plan.folders


@pytest.mark.parametrize("line", ["find . -name '*.py' -delete", "cp -r new/. src", "tar xf old.tar"])
def test_too_much_to_look_at_is_a_doubt(project, monkeypatch, line):
    monkeypatch.setattr(findings, "MAX_LOOKS", 2)
    assert plan_of(line).verdict == "opaque"


def test_declared_programs(project):
    declared = Declared(("deploy status",), ("vault exec * --",), (("deploy push", "cloud"),))
    assert plan_of("deploy status -v", declared=declared) == Plan()
    assert named(plan_of("vault exec prod -- rm a.txt", declared=declared)) == {"a.txt"}
    plan = plan_of("deploy push", declared=declared)
    assert (plan.verdict, [effect.kind for effect in plan.effects]) == ("opaque", ["cloud"])


def test_a_rule_that_reads_a_file_never_waits_on_a_pipe(project):
    os.mkfifo("pipe")
    for line in ("tar xf pipe", "unzip pipe", "patch -i pipe", "sed -f pipe a.txt", "xargs -a pipe rm"):
        assert plan_of(line).verdict == "opaque"


FIND_TESTS = [
    *("-name '*.py'", "-iname 'A*'", "-name '[^a]*'", "-path './src*'", "-type d", "-type f", "-type l", "-empty"),
    *("-size -2", "-size +10c", "-mmin -5", "-mtime +1", "-perm -u+x", "-name pkg -prune", "-regex '.*o.*'"),
]


@pytest.mark.parametrize("seed", range(25))
def test_random_find_expressions_are_covered(project, seed):
    pick = random.Random(seed).choice
    shutil.rmtree(".git", ignore_errors=True)
    tests = " ".join(f"{pick(['', '!'])} {pick(FIND_TESTS)} {pick(['', '-o', '-a'])}" for _ in range(2))
    action = pick(["-depth -delete", "-exec rm -rf {} +", "-exec chmod u+x {} +"])
    line = (
        f"find {pick(['', '-L'])} . -mindepth 1 {pick(['', '-maxdepth 2'])} \\( {tests} {pick(FIND_TESTS)} \\) {action}"
    )
    plan = plan_of(line)
    assert not plan.doubts
    run_and_check(line, plan)


@pytest.mark.parametrize("seed", range(40))
def test_random_chains_of_file_commands_are_covered(project, seed):
    pick = random.Random(seed).choice
    shutil.rmtree(".git", ignore_errors=True)
    names = ["a.txt", "src", "src/", "src/pkg", "new/.", "link", "shortcut", "shortcut/", "x", "x/y", "empty/deep"]
    programs = ["cp", "cp -r", "cp -a", "cp -b", "mv", "mv -T", "ln -sf", "ln -f", "mkdir -p", "rm -rf", "install -D"]
    line = "; ".join(f"{pick(programs)} {pick(names)} {pick(names)}" for _ in range(3))
    plan = plan_of(line)
    assert not plan.doubts
    run_and_check(line, plan)


@pytest.mark.parametrize("command", ["mkdir -p", "rmdir -p", "cp a.txt", "rm"])
def test_a_path_longer_than_any_file_can_have_is_a_doubt(project, command):
    assert plan_of(f"{command} {'a/../' * 50_000}b").verdict == "opaque"
