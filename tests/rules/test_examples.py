"""Proves the examples beside each rule."""

import builtins
import re
import shutil

import pytest

from shellguard.analysis.rules import INDEX, find_rule
from shellguard.analysis.rules.rule import RULES
from tests.rules.reality import marked_kinds, named, paths, plan_of, run_and_check

PROGRAMS = {program: module for module, programs in INDEX.items() for program in programs.split()}
ALL = list({id(rule): rule for rule in map(find_rule, PROGRAMS)}.values())


def examples(kind):
    return [pytest.param(rule, line, id=line) for rule in ALL for line in getattr(rule, kind)]


def skip_unless_installed(rule, line):
    for word in re.findall(r"[\w/.-]+", line):
        if word.rpartition("/")[2] in rule.programs and not shutil.which(word):
            pytest.skip(f"{word} is not installed")


def test_the_index_lists_each_program_under_its_module():
    assert {program: rule.judge.__module__.rpartition(".")[2] for program, rule in RULES.items()} == PROGRAMS


def test_no_rule_module_hides_a_builtin_once_it_is_imported():
    assert INDEX.keys().isdisjoint(dir(builtins))


@pytest.mark.parametrize("rule", ALL, ids=lambda rule: rule.programs[0])
def test_a_rule_has_examples_that_match_and_that_do_not(rule):
    assert rule.changes or rule.doubts or any(rule.effects.values())
    assert rule.reads or "" in rule.effects.values()


@pytest.mark.parametrize(("rule", "line"), examples("changes"))
def test_targets_are_exact_and_cover_what_changes(project, rule, line):
    plan = plan_of(line)
    assert (plan.doubts, plan.effects) == ((), ())
    assert named(plan) == paths(rule.changes[line])
    skip_unless_installed(rule, line)
    changed = run_and_check(line, plan)
    assert changed or {target.action for target in plan.targets} == {"metadata"}


@pytest.mark.parametrize(("rule", "line"), examples("reads"))
def test_read_only_changes_nothing(project, rule, line):
    plan = plan_of(line)
    assert (plan.verdict, plan.doubts, plan.effects) == ("read-only", (), ())
    skip_unless_installed(rule, line)
    assert not run_and_check(line, plan)


@pytest.mark.parametrize(("rule", "line"), examples("doubts"))
def test_doubts(project, rule, line):
    assert plan_of(line).verdict == "opaque"


@pytest.mark.parametrize(("rule", "line"), examples("effects"))
def test_effects_are_classified_without_running(project, rule, line):
    assert marked_kinds(plan_of(line)) == set(rule.effects[line].split())
