import time
from datetime import datetime, timedelta

import pytest

from shellguard.errors import UsageError
from shellguard.system.times import read_time

SPANS = {"2h": 7200, "10 Minutes  ago": 600, "1h30m": 5400, "an hour ago": 3600, "1.5d": 129600, "last week": 604800}


@pytest.mark.parametrize(("text", "seconds"), [*SPANS.items(), ("now", 0), ("1 hour and 5 secs ago", 3605)])
def test_spans_lie_in_the_past(text, seconds):
    earliest = time.time() - seconds - 0.001
    assert earliest <= read_time(text) <= time.time() - seconds + 0.001


def test_days_and_clocks():
    yesterday = datetime.now().replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=1)
    assert read_time("yesterday") == read_time(f"{yesterday:%Y-%m-%d}") == read_time(f"{yesterday:%A}")
    assert read_time("yesterday at 2pm") == read_time(f"{yesterday:%a} 14:00") == yesterday.replace(hour=14).timestamp()
    assert read_time("yesterday", day_ends=True) == read_time("today")
    assert read_time("23:59:59") <= time.time()
    assert read_time("2001-09-09T01:46:40Z") == read_time("2001-09-09 03:46:40.000+02:00") == 1e9


@pytest.mark.parametrize("text", ["", " ", "5", "banana 2h", "tomorrow", "in 2h", "25:00", "13pm", "2ms", "2026-02-30"])
def test_nothing_is_guessed(text):
    with pytest.raises(UsageError, match="as a time"):
        read_time(text)
