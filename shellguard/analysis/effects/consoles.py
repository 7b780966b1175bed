"""Code that is given to a framework's console, judged by the methods that it calls and the SQL that it holds."""

import re
from collections.abc import Iterable

from shellguard.analysis.call import Call
from shellguard.analysis.effects.sql import read_sql
from shellguard.analysis.effects.sql_clients import MAX_SCRIPT
from shellguard.analysis.effects.verbs import report

_STRING = re.compile(r"""(?s)('{3}|"{3}|['"])((?:(?!\1)[^\\]|\\.)*+)(?:\1|\Z)""")
# A method is called through `.`, `->`, `::` or Ruby's `&:`.
_CALL = re.compile(r"(?<!\w)(\w*+)(?:\.|->|::|&:)\s*+(?=(\w++))")
_LOSING = re.compile(
    r"""(?ix)a?(?:delete|destroy|update|upsert|truncate|drop|save|remove|purge|force_?delete|bulk_update)
    (?:_?(?:all|by|many|one|columns?|attributes?|tables?|if_?exists|quietly|or_?create|or_?insert|model|database))*"""
)
_ADDING = re.compile(
    r"(?ix)a?(?:(?:bulk_|get_or_|find_or_|firstOr)?create|insert)(?:_?(?:all|by|many|one|(?:super)?user))?"
)
# Their methods have the same names, but touch no row.
_NOT_RECORDS = ("File", "FileUtils", "Dir", "Storage", "os", "shutil", "environ", "ENV", "cache", "Cache")
_RUNS_SQL = re.compile(r"(?i)\b(?:exec\w*+|statement|unprepared|query!?|raw)\s*+[('\"]")
_SQL = re.compile(r"(?i)\s*+(?:insert|update|delete|truncate|drop|alter|create|replace|merge|with)\s")


def judge_code(call: Call, console: str, texts: Iterable[str | None]) -> None:
    """Code that cannot be seen is a script like any other: it is a doubt, and its connections are observed."""
    changes = [loses for text in texts if text for loses in _changes(text[:MAX_SCRIPT])]
    if changes:
        report(call, "database", f"{console} changes the database", destructive=any(changes))


def _changes(code: str) -> Iterable[bool]:
    """For each change, whether it may lose data."""
    for receiver, method in _CALL.findall(_STRING.sub("''", code)):
        if receiver not in _NOT_RECORDS and (_LOSING.fullmatch(method) or _ADDING.fullmatch(method)):
            yield bool(_LOSING.fullmatch(method))
    if _RUNS_SQL.search(code):
        readings = (read_sql(text, "other") for _, text in _STRING.findall(code) if _SQL.match(text))
        yield from (reading.destructive for reading in readings if reading.change)
    if re.search(r"""call_command\(\s*+['"](?:flush|migrate|loaddata|reset_db)""", code):
        yield True
