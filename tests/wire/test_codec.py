import os
import random

import pytest

from shellguard import errors
from shellguard.model.reply import Begun, Finished
from shellguard.model.request import Caller
from shellguard.model.value import Value
from shellguard.wire import codec
from shellguard.wire.frames import decode, encode

PIECES = ["", "=", ",", "\n", "é", os.fsdecode(b"\xff"), "1", "a b", "."]


def made_up(kind, chance):
    container, parts = getattr(kind, "__origin__", None), getattr(kind, "__args__", ())
    if container is dict:
        return {f"KEY{number}": made_up(str, chance) for number in range(chance.randrange(3))}
    if container is tuple:
        return tuple(made_up(parts[0], chance) for _ in range(chance.randrange(3)))
    if parts:
        return made_up(chance.choice(parts), chance)
    if issubclass(kind, Value):
        return kind(**{name: made_up(field, chance) for name, field in kind.kinds.items()})
    simple = {bool: chance.random() < 0.5, int: chance.randrange(-9, 999), float: chance.random(), type(None): None}
    return simple.get(kind, "".join(chance.choices(PIECES, k=chance.randrange(4))))


@pytest.mark.parametrize("kind", [*codec.OPS, Begun, Finished], ids=lambda kind: kind.__name__)
def test_any_value_arrives_as_it_was_sent(kind):
    chance = random.Random(kind.__name__)
    for _ in range(300):
        value = made_up(kind, chance)
        assert codec.read_reply(kind, decode(encode(codec.reply_message(value)))) == value


@pytest.mark.parametrize("kind", codec.ERRORS.values())
def test_an_error_keeps_its_kind_and_hints(kind):
    with pytest.raises(errors.ShellguardError) as raised:
        codec.read_reply(Begun, decode(encode(codec.error_message(kind("cause", "one", "two")))))
    assert (type(raised.value), raised.value.message, raised.value.hints) == (kind, "cause", ("one", "two"))


def test_a_misspelt_field_is_an_error():
    with pytest.raises(TypeError, match="terminal"):
        Caller("/", {}, termnal=True)
