"""Messages that a worried person has to act on."""

import pytest

from shellguard.analysis.policy import describe_effect
from shellguard.model.plan import Effect
from tests.support import shellguard


@pytest.mark.parametrize(
    ("effect", "text"),
    [
        (Effect("database", "DROP TABLE on a database"), "DROP TABLE on a database"),
        (Effect("database", "app connected to a database", observed=True), "app connected to a database (observed)"),
        (Effect("system", "systemctl stop changes services"), "systemctl stop changes services (system)"),
    ],
)
def test_an_effect_names_its_kind_once(effect, text):
    assert describe_effect(effect) == text


@pytest.mark.parametrize(("flags", "way_on"), [((), "shellguard find"), (("--turn", "last"), "shellguard doctor")])
def test_with_nothing_to_undo_there_is_a_way_on(project, flags, way_on):
    assert way_on in shellguard("undo", *flags, status=1).stderr
