"""Effect examples are only classified, never run."""

import importlib
import random
import shlex
import subprocess
import sys

import pytest

from shellguard.analysis import analyze
from shellguard.analysis.effects import INDEX
from shellguard.analysis.effects.verbs import EFFECT_RULES
from tests.rules.reality import marked_kinds

for module in INDEX:
    importlib.import_module(f"shellguard.analysis.effects.{module}")
EXAMPLES = {line: kinds for rule in EFFECT_RULES.values() for line, kinds in rule.effects.items()}


@pytest.fixture
def plan(home):
    return lambda line: analyze(line, str(home), {"HOME": str(home)})


@pytest.mark.parametrize("line", EXAMPLES)
def test_example(plan, line):
    assert marked_kinds(plan(line)) == set(EXAMPLES[line].split())


def test_every_rule_has_examples_of_both_sorts_and_is_in_the_index():
    assert sorted(" ".join(INDEX.values()).split()) == sorted(EFFECT_RULES)
    for rule in EFFECT_RULES.values():
        assert {bool(kinds) for kinds in rule.effects.values()} == {True, False}, rule.programs


def test_asking_for_help_is_never_an_effect(plan):
    assert [program for program in EFFECT_RULES if plan(f"{program} --help").effects] == []


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("psql -U app shop -c 'drop table if exists carts'", "DROP TABLE on the shop database"),
        ("psql postgres://app:hunter2@db/shop?sslmode=require -c 'delete from a'", "DELETE on the shop database"),
        ("gunzip -c a.gz | mysql shop", "mysql runs SQL that cannot be seen on the shop database"),
        ("docker compose down --volumes", "compose down -v deletes volumes"),
        ("redis-cli -a hunter2 set key hunter2", "SET on a Redis server"),
        ("heroku config:set TOKEN=hunter2", "heroku config:set changes the hosted app"),
    ],
)
def test_reason(plan, line, reason):
    assert [effect.reason for effect in plan(line).effects] == [reason]


@pytest.mark.parametrize(
    ("line", "verdict", "names"),
    [
        ("docker ps -a", "read-only", []),
        ("kubectl delete pod web", "read-only", []),
        ("psql -c 'drop table t'", "read-only", []),
        ("pg_dump -Fc -f shop.dump shop", "targeted", ["shop.dump"]),
        ("psql -o rows.txt -c 'table t'", "targeted", ["rows.txt"]),
        ("docker image save -o app.tar app", "targeted", ["app.tar"]),
        ("redis-cli --rdb dump.rdb", "targeted", ["dump.rdb"]),
        ("scp web:/etc/app.conf .", "opaque", ["app.conf"]),
        ("psql -c '\\copy t to rows.csv'", "opaque", []),
        ("psql -c '\\! rm a'", "opaque", []),
        ("pg_dump $(cat flags) shop", "opaque", []),
        ("psql --out=rows.txt -c 'table t'", "opaque", []),
        ("docker run -v .:/src alpine rm /src/a", "opaque", []),
        ("docker exec web rm /src/a", "opaque", []),
        ("kubectl exec web -- rm /src/a", "opaque", []),
        ("docker cp web:/a .", "opaque", []),
        ("aws s3 cp s3://a/b .", "opaque", []),
        ("gh pr checkout 3", "opaque", []),
        ("gh pr merge 3 --delete-branch", "opaque", []),
        ("terraform fmt", "opaque", []),
        ("tailscale file get .", "opaque", []),
        ("docker buildx history rm last", "opaque", []),
        ("kubectl unheard-of", "opaque", []),
    ],
)
def test_files(plan, home, line, verdict, names):
    found = plan(line)
    assert (found.verdict, [target.path for target in found.targets]) == (verdict, [str(home / name) for name in names])


def test_a_key_named_like_a_verb_hides_no_change(plan):
    assert plan("etcdctl put status ready").effects and not plan("etcdctl endpoint status").effects


def test_a_script_is_read_when_it_can_be(plan, home):
    (home / "report.sql").write_bytes(b"\xef\xbb\xbfselect 1;\r\n")
    assert plan("psql -f report.sql; mysql < report.sql").effects == ()
    assert plan("echo 'drop table t' > report.sql; psql -f report.sql").effects


def test_shuffled_arguments_never_break_a_rule(home):
    from shellguard.analysis.call import Call, Findings, Unknown
    from shellguard.analysis.effects import judge

    class Ignore:
        def run(self, *_): ...

        run_line = run

    generator = random.Random(5)
    words = [word for line in EXAMPLES for word in shlex.split(line)] + ["", "-", "--", Unknown("$x")] * 40
    for program, rule in EFFECT_RULES.items():
        own = [word for line in rule.effects for word in shlex.split(line)[1:]]
        for _ in range(20):
            args = [generator.choice(generator.choice([own, words])) for _ in range(generator.randrange(5))]
            assert judge(Call([program, *args], str(home), {}, None, Findings(), Ignore()))


def test_a_file_command_loads_no_effect_rule():
    code = "import sys; from shellguard.analysis import analyze; analyze('rm x', '/', {})"
    code += "; print([name for name in sys.modules if name.startswith('shellguard.analysis.effects.')])"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"


@pytest.mark.parametrize(
    ("manifest", "kinds"),
    [('{"scripts": {"ship": "tsc && wrangler deploy"}}', ["cloud"]), ('{"scripts": {"ship": "tsc"}}', []), ("[", [])],
)
def test_a_package_script_is_read(plan, home, manifest, kinds):
    (home / "package.json").write_text(manifest)
    found = plan("npm run ship")
    assert ([effect.kind for effect in found.effects], found.verdict) == (kinds, "opaque")
