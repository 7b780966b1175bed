"""How every benchmark reports: a row for each target, and exit status 1 if any was missed."""

import sys
from collections.abc import Callable
from typing import NoReturn

_missed: list[str] = []


def row(what: str, measured: str, value: float, limit: float, target: str) -> None:
    is_met = value <= limit
    print(f"| {what} | {measured} | {target} | {'met' if is_met else 'missed'} |", flush=True)
    if not is_met:
        _missed.append(what)


def judge(benchmark: Callable[[], object]) -> NoReturn:
    """Run it to its end, so that one miss hides no other figure."""
    benchmark()
    sys.exit(f"missed: {'; '.join(_missed)}" if _missed else 0)
