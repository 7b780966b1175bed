"""Spares a request from finding its store and reading its settings again and again. The thin client imports this."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any, TypeVar

    T = TypeVar("T")


class OneRequest(dict[str, str]):
    """An environment that lasts for one request and never changes, so what follows from it is worked out once."""

    def __init__(self, variables: "Mapping[str, str]") -> None:
        super().__init__(variables)
        self.answers: dict[object, Any] = {}


def once_per_request(function: "Callable[[Mapping[str, str]], T]") -> "Callable[[Mapping[str, str]], T]":
    def remembered(env: "Mapping[str, str]") -> "T":
        answers: dict[object, T] = env.answers if type(env) is OneRequest else {}
        if function not in answers:
            answers[function] = function(env)
        return answers[function]

    return remembered
