"""sqlite3: a database is a file, so it is a target unless every statement only reads."""

import re

from shellguard.analysis import places
from shellguard.analysis.call import Call, Unknown, part_of
from shellguard.analysis.options import read_options
from shellguard.analysis.rules.rule import rule

_OPTIONS = """-cmd= -init= -separator= -newline= -nullvalue= -mmap= -vfs= -readonly -header|-headers -noheader -bail
    -batch -echo -csv -json -line -list -column -table -box -markdown -html -quote -tabs -ascii -safe -stats -nofollow
    -version -help -interactive"""
_HARMLESS_DOTS = """.tables .table .schema .fullschema .indexes .indices .databases .dbinfo .dump .mode .header .headers
    .width .separator .nullvalue .timer .timeout .echo .eqp .explain .stats .show .print .quit .exit .help .bail
    .changes"""
_OUTPUT_DOTS = (".output", ".once", ".backup", ".save", ".clone")
_READING_PRAGMAS = """table_info table_xinfo table_list index_list index_info index_xinfo foreign_key_list
    foreign_key_check integrity_check quick_check"""
_ACTING_PRAGMAS = ("optimize", "wal_checkpoint", "incremental_vacuum")
_TOKEN = re.compile(
    r"""^\.[^\n]*|--[^\n]*|/\*.*?(?:\*/|\Z)|'[^']*+'?|"[^"]*+"?|`[^`]*+`?|\[[^\]]*+\]?|\w+|[;=(]""", re.M | re.S
)
_OTHER_FILES = frozenset(("attach", "writefile", "edit", "load_extension", "fsdir", "zipfile"))


@rule(
    "sqlite3",
    changes={
        "sqlite3 app.db 'drop table t'": "app.db app.db-wal app.db-shm app.db-journal",
        "sqlite3 fresh.db <<< 'create table t(x);'": "fresh.db fresh.db-wal fresh.db-shm fresh.db-journal",
        "sqlite3 file:app.db 'select 1; pragma user_version = 2'": "app.db app.db-wal app.db-shm app.db-journal",
        "sqlite3 app.db 'with n as (select 1) delete from t'": "app.db app.db-wal app.db-shm app.db-journal",
        "sqlite3 app.db '.once b.txt' 'select * from t'": "b.txt",
    },
    reads=[
        """sqlite3 --json app.db "select replace(x, 'a', ';drop') from t; -- delete" """,
        "sqlite3 app.db .schema 'pragma table_info(t)'",
        "sqlite3 :memory: 'create table t(x)'",
    ],
    doubts=[
        "sqlite3 app.db",
        "sqlite3 app.db '.shell rm a.txt'",
        """sqlite3 app.db "select writefile('a.txt', '')" """,
        """sqlite3 app.db "vacuum into 'copy.db'" """,
    ],
    effects={"sqlite3 \"$(cat list)\" 'drop table t'": "database!", "sqlite3 app.db 'drop table t'": ""},
)
def sqlite(call: Call) -> None:
    args = [part_of(word, word[1:]) if re.fullmatch("--[a-z]+", word) else word for word in call.args]
    options = read_options(call, _OPTIONS, args)
    if options.has("-version", "-help"):
        return
    database, *given = options.operands or [":memory:"]
    scripts = [*map(call.read, options.values("-init")), *options.values("-cmd"), *given]
    if not given:
        scripts.append(call.input())
    writes = [_judge_script(call, script) for script in scripts]
    if database.startswith("file:"):
        from urllib.parse import unquote

        database = part_of(database, unquote(re.sub(r"^file:(//(localhost)?)?|\?.*", "", database)))
    if database in ("", ":memory:") or options.has("-readonly"):
        return
    path = call.path(database)
    if path is None and any(writes):
        call.effect("database", f"sqlite3 may change {database[:80]}, which cannot be saved first", destructive=True)
    if any(writes):
        for suffix in ("", "-wal", "-shm", "-journal"):
            call.write(places.with_suffix(call.findings.leads_to(path) if path and suffix else database, suffix))
    elif not places.exists(call, database) and not call.findings.remote:
        # Merely opening it leaves an empty file.
        call.write(database)


def _judge_script(call: Call, script: str | None) -> bool:
    """Whether it may change the database."""
    if script is None or isinstance(script, Unknown):
        call.doubt("what sqlite3 is told is not known until it runs")
        return True
    writes = False
    statement: list[str] = []
    for token in (*_TOKEN.findall(script), ";"):
        if token.startswith(".") and not statement:
            writes |= _judge_dot_command(call, token.split())
        elif token == ";":
            writes |= _judge_statement(call, statement)
            statement = []
        elif token.startswith("."):
            # Within a statement it is SQL after all, such as `.5`.
            return _judge_script(call, None)
        elif not token.startswith(("--", "/*")):
            statement.append(token.lower())
    return writes


def _judge_dot_command(call: Call, words: list[str]) -> bool:
    name, last = words[0], words[-1]
    if name in _HARMLESS_DOTS.split() or words in ([".output"], [".output", "stdout"]):
        return False
    if name in _OUTPUT_DOTS and len(words) == 2 and re.fullmatch(r"""(['"]?)[^-|'"\\~][^'"\\]*\1""", last):
        call.write(last.strip("'\""))
        return False
    if name not in (".import", ".restore") or any("|" in word for word in words):
        call.doubt(f"sqlite3's {name[:40]} may change other files")
    return True


def _judge_statement(call: Call, words: list[str]) -> bool:
    if not words:
        return False
    if not _OTHER_FILES.isdisjoint(words) or (words[0] == "vacuum" and "into" in words):
        call.doubt("the SQL may write to other files")
    if words[0] == "pragma":
        is_query = len(words) == 2 and words[1] not in _ACTING_PRAGMAS
        return not is_query and not (len(words) > 1 and words[1] in _READING_PRAGMAS.split())
    if words[0] == "with":
        return not {"into", "update", "delete"}.isdisjoint(words)
    return words[0] not in ("select", "values", "explain")
