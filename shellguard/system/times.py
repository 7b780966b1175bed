"""Times as people type and read them. Every time that is typed lies in the past."""

import re
import time
from contextlib import suppress
from datetime import datetime, timedelta

from shellguard.errors import UsageError
from shellguard.system.text import printable, shorten

_SECONDS = {
    **dict.fromkeys(("s", "sec", "second"), 1),
    **dict.fromkeys(("m", "min", "minute"), 60),
    **dict.fromkeys(("h", "hr", "hour"), 3600),
    **dict.fromkeys(("d", "day"), 86400),
    **dict.fromkeys(("w", "week"), 7 * 86400),
    "month": 30 * 86400,
    "year": 365 * 86400,
}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_SPAN = r"(\d+(?:\.\d+)?|an? |last ) ?([a-z]+),? ?(?:and )?"
_DAY_AND_CLOCK = (
    r"(?:last )?([a-z]+|\d{4}-\d\d-\d\d)?(?: ?(?:at )?(\d\d?)(?=[: ap])(?::(\d\d))?(?::(\d\d))? ?([ap]m)?)?"
)


def read_time(text: str, *, day_ends: bool = False) -> float:
    """A day on its own stands for its beginning, or with `day_ends` for its end."""
    words, now = " ".join(text.lower().split()), datetime.now()
    for read in (_ago, _on_a_day, _in_full) if 0 < len(words) < 100 else ():
        with suppress(ValueError, KeyError, OverflowError):
            return read(words, now, day_ends)
    raise UsageError(
        f"cannot read {shorten(printable(text), 60)!r} as a time",
        "give one like 2h, '10 minutes ago', yesterday, 'monday 14:30', 2026-03-01 or 2026-03-01T14:30:00Z",
    )


def _ago(words: str, now: datetime, _: bool) -> float:
    if words == "now":
        return now.timestamp()
    spans = words.removesuffix(" ago")
    if not re.fullmatch(f"(?:{_SPAN})++", spans):
        raise ValueError
    seconds = sum(
        (float(number) if number[0].isdigit() else 1) * _SECONDS[unit.removesuffix("s") if unit[2:] else unit]
        for number, unit in re.findall(_SPAN, spans)
    )
    return max(now.timestamp() - seconds, 0)


def _on_a_day(words: str, now: datetime, day_ends: bool) -> float:
    if not (match := re.fullmatch(_DAY_AND_CLOCK, words)):
        raise ValueError
    day, hour, minute, second, half = match.groups()
    start = _start_of(day or "today", now)
    if hour is None:
        return (start + timedelta(days=day_ends)).timestamp()
    if half and not 1 <= int(hour) <= 12:
        raise ValueError
    hours = int(hour) % 12 + 12 * (half == "pm") if half else int(hour)
    moment = start.replace(hour=hours, minute=int(minute or 0), second=int(second or 0))
    return (moment - timedelta(days=not day and moment > now)).timestamp()


def _start_of(day: str, now: datetime) -> datetime:
    if day[0].isdigit():
        return datetime.fromisoformat(day)
    days_back = {"today": 0, "yesterday": 1}
    for number, name in enumerate(_WEEKDAYS):
        days_back[name] = days_back[name[:3]] = (now.weekday() - number) % 7 or 7
    return datetime(now.year, now.month, now.day) - timedelta(days=days_back[day])


def _in_full(words: str, *_: object) -> float:
    return datetime.fromisoformat(words.upper()).timestamp()


def short_time(moment: float) -> str:
    local = time.localtime(moment)
    return time.strftime("%H:%M:%S" if local[:3] == time.localtime()[:3] else "%b %d %H:%M", local)
