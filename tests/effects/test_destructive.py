"""Whether an effect may lose data is stored and shown, and an inner effect is allowed only by its own name."""

import json

import pytest

from shellguard.analysis import analyze
from shellguard.analysis.policy import check_effects
from shellguard.errors import Refused
from shellguard.model.plan import Effect
from shellguard.operations.explain import explain, plan_json
from shellguard.settings import Settings
from shellguard.store.fields import to_json, typed


def test_explain_says_which_effect_is_destructive():
    plan = explain("git push; redis-cli flushall", "/", {}, Settings())
    assert [(e["destructive"], e["saved"]) for e in plan_json(plan)["effects"]] == [(False, False), (True, False)]


def test_a_destructive_effect_is_kept_among_very_many():
    line = "".join(f"curl -d x example.com/{number};" for number in range(150)) + "curl -X DELETE example.com"
    assert analyze(line, "/", {}).effects[-1].destructive


@pytest.mark.parametrize(
    ("kind", "reason", "destructive"),
    [
        ("database", "DROP TABLE on the shop database", True),
        ("database", "psql runs SQL that cannot be seen on a database", True),
        ("database", "INSERT on the shop database", False),
        ("network", "git push may overwrite history on origin", True),
        ("network", "git push deletes refs on origin", True),
        ("network", "git push publishes commits to origin", False),
        ("network", "DELETE to example.com/1", True),
        ("network", "POST to example.com", False),
        ("container", "docker volume rm changes containers or images", True),
        ("container", "kubectl apply changes the cluster", False),
        ("cloud", "terraform apply changes infrastructure", True),
        ("system", "crontab replaces the scheduled jobs", True),
        ("system", "apt remove changes the installed packages", False),
    ],
)
def test_an_effect_of_format_1_is_judged_by_its_reason(kind, reason, destructive):
    assert typed(Effect, [kind, reason, False, ""]) == Effect(kind, reason, destructive=destructive)


def test_a_newer_effect_is_read_as_it_was_stored():
    effect = Effect("database", "DELETE on the shop database")
    assert typed(Effect, json.loads(to_json(effect))) == effect


@pytest.mark.parametrize(
    ("line", "outer", "both"),
    [
        ("docker exec db psql -c 'drop table t'", "docker exec", "docker exec db psql"),
        ("docker compose run web psql -c 'drop table t'", "docker *", "docker compose run * psql *"),
        ("ssh db \"docker exec db psql -c 'drop table t'\"", "ssh db", "ssh db docker exec db psql"),
        ("kubectl exec db -- psql -c 'drop table t'", "kubectl", "kubectl exec db -- psql"),
        ("git submodule foreach \"psql -c 'drop table t'\"", "git", "git submodule foreach psql"),
        ("find . -exec psql -f {} ';'", "find", "psql -f"),
    ],
)
def test_allowing_a_command_does_not_allow_the_one_inside(home, line, outer, both):
    def check(pattern):
        settings = Settings(allow_effects=(pattern,), on_effect=(("database", "refuse"),))
        check_effects(analyze(line, str(home), {}).effects, line, settings, approved=False)

    with pytest.raises(Refused):
        check(outer)
    check(both)
    check("psql")
