"""How every benchmark reports: a row for each target, and exit status 1 if any was missed."""

import sys
from collections.abc import Callable
from typing import NoReturn

from benchmarks.scratch import Times

_missed: list[str] = []


def row(what: str, measured: str, value: float, limit: float, target: str) -> None:
    is_met = value <= limit
    print(f"| {what} | {measured} | {target} | {'met' if is_met else 'missed'} |", flush=True)
    if not is_met:
        _missed.append(what)


def time_added(what: str, times: Times, bare: float, p: float, multiple: float, *, tail: bool = True) -> float:
    """The median less `bare` may be a multiple of P. With `tail`, the p99 may be three times that."""
    p50, p99 = times.p50 - bare, times.p99 - bare
    row(what, f"{p50:.1f} ms ({p50 / p:.2f} P); P is {p:.1f} ms", p50, multiple * p, f"{multiple} P")
    if tail:
        row(f"{what}: p99", f"{p99:.1f} ms ({p99 / p:.2f} P)", p99, 3 * multiple * p, f"{3 * multiple:.3g} P")
    return p50


def judge(benchmark: Callable[[], object]) -> NoReturn:
    """Run it to its end, so that one miss hides no other figure."""
    benchmark()
    sys.exit(f"missed: {'; '.join(_missed)}" if _missed else 0)
