import os
import random

import pytest

from shellguard.system.paths import common_path
from tests.support import guarded, log


def test_common_path_agrees_with_the_standard_library():
    chance = random.Random(1)
    # A space, a dash and a dot sort before the slash, so `a-b` can come between `a` and `a/b`.
    names = ["a", "a b", "a-b", "a.b", "ab", "b"]
    for _ in range(2000):
        paths = ["/" + "/".join(chance.choices(names, k=chance.randrange(4))) for _ in range(chance.randint(1, 4))]
        assert common_path(paths) == os.path.commonpath(paths)


@pytest.mark.parametrize("given", [".guard", "~/.guard", "./.guard/"])
def test_a_relative_store_is_the_same_from_every_folder(project, home, monkeypatch, given):
    monkeypatch.setenv("SHELLGUARD_HOME", given)
    monkeypatch.setenv("SHELLGUARD_RESIDENT", "false")
    guarded("rm draft.txt")
    guarded("rm main.txt", cwd=project / "lib")
    assert list(home.rglob(".guard")) == [home / ".guard"] and len(log()) == 2
