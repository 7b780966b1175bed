"""Reads SQL text far enough to tell a query from a change. A statement that is not known to read is a change."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

Dialect = Literal["postgres", "mysql", "mssql", "other"]

STRING = "'"
PLAIN_STRING = r"'[^']*+'?"
ESCAPED_STRING = r"'(?:[^'\\]|\\.)*+'?"
COMMENT = r"--[^\n]*+|/\*.*?(?:\*/|\Z)"
# Comments, strings and the client's own commands.
LEXICONS: dict[Dialect, tuple[str, str, str]] = {
    "postgres": (COMMENT, rf"[Ee]{ESCAPED_STRING}|{PLAIN_STRING}|(?P<tag>\$\w*+\$).*?(?:(?P=tag)|\Z)", r"\\[^\n\\]*+"),
    # The server runs what is inside `/*! … */`, and `1--1` is arithmetic.
    "mysql": (r"(?:--\s|\#)[^\n]*+|/\*M?!\d*+|/\*.*?(?:\*/|\Z)", rf'{ESCAPED_STRING}|"(?:[^"\\]|\\.)*+"?', r"\\."),
    "mssql": (COMMENT, rf"{PLAIN_STRING}|\[[^\]]*+\]?", r"(?im:^[ \t]*+(?:go\b|:|!!)[^\n]*+)"),
    "other": (COMMENT + r"|//[^\n]*+", ESCAPED_STRING, r"\\.|(?m:^[ \t]*+[@!][^\n]*+)"),
}

QUERIES = frozenset({"SELECT", "WITH", "VALUES", "TABLE", "FROM", "DECLARE", "PRINT", "IF", "PREPARE", "BEGIN", "SET"})
HARMLESS = frozenset(
    """SHOW DESCRIBE DESC USE HELP STATUS EXIT QUIT COMMIT ROLLBACK ABORT END SAVEPOINT RELEASE FETCH CLOSE DEALLOCATE
    LISTEN UNLISTEN DISCARD CHECK CHECKSUM EXISTS LIST CONSISTENCY TRACING PAGING EXPAND DELIMITER WHENEVER PROMPT
    CONNECT COLUMN WAITFOR SUMMARIZE""".split()  # noqa: SIM905
)
CLIENT_OUTPUT = frozenset({"TEE", "PAGER", "SYSTEM", "SPOOL", "HOST", "CAPTURE", "EDIT"})
OBJECTS = frozenset(
    """TABLE INDEX VIEW DATABASE SCHEMA KEYSPACE USER ROLE LOGIN FUNCTION PROCEDURE TRIGGER SEQUENCE TYPE EXTENSION
    POLICY SYSTEM PUBLICATION SUBSCRIPTION PRIVILEGES""".split()  # noqa: SIM905
)
CHANGING_FUNCTION = re.compile(
    r"SETVAL|NEXTVAL|DBLINK_EXEC|(?:UN)?SCHEDULE|LO_(?:UNLINK|IMPORT|CREATE?)"
    r"|PG_(?:NOTIFY|PROMOTE|SWITCH_WAL)|PG_\w+_RESET\w*"
    r"|(?:PG_)?(?:TERMINATE|CANCEL|RELOAD|CREATE|DROP|DELETE|INSERT|UPDATE|PURGE|REFRESH|RESET|CLEANUP|ARCHIVE)_\w+"
)
# psql's commands that only show something or set an option.
PSQL_HARMLESS = re.compile(
    r"\\(?:d\w*|l|list|z|sf|sv|c|connect|conninfo|x|t|a|H|f|q|quit|h|help|\?|timing|pset|set|unset|echo|qecho|warn"
    r"|encoding|if|elif|else|endif|gset|gdesc|watch|p|r|errverbose|crosstabview|restrict|unrestrict|[gG]x?\s*$)(?!\w)"
)
# Changes that only add, or that leave the rows alone, unless the statement holds one of the words below.
ADDITIONS = re.compile(
    r"(?:INSERT|CREATE|ALTER|COPY|LOAD|SELECT|GRANT|REVOKE|COMMENT|RENAME|VACUUM|ANALYZE|REINDEX|CLUSTER|OPTIMIZE|REFRESH"
    r"|LOCK|UNLOCK|NOTIFY|CHECKPOINT|BACKUP|KILL|FLUSH|a change of|a password)\b"
    r"|a call of (?:nextval|pg_(?:notify|terminate|cancel|reload|switch)|(?:pg_)?(?:create|insert|refresh))"
)
LOSING = frozenset({"DROP", "DELETE", "UPDATE", "TRUNCATE", "REPLACE", "OVERWRITE", "MERGE"})
RETYPING = frozenset({"TYPE", "MODIFY", "CHANGE", "CONVERT", "CLEAR"})
UNSEEN = "a script that cannot be seen"


class Reading(NamedTuple):
    # The first change, in words that hold none of the statement's data, such as "DROP TABLE".
    change: str | None = None
    # It may write a file or run a program on this machine.
    local: bool = False
    # A change may lose data. `change` is then the first that may.
    destructive: bool = False


def read_sql(text: str, dialect: Dialect) -> Reading:
    changes: list[Reading] = []
    begun: int | None = None
    local = False
    for statement in _statements(text, dialect):
        reading = _client_command(statement, dialect) if isinstance(statement, str) else _statement(statement, dialect)
        local |= reading.local
        if reading.change:
            changes.append(reading._replace(destructive=_may_lose(reading.change, statement)))
        elif statement[0] in ("BEGIN", "START") and begun is None:
            begun = len(changes)
        elif statement[0] in ("COMMIT", "END"):
            begun = None
        elif statement == ["ROLLBACK"] and begun is not None:
            # Only plain row changes are sure to be taken back everywhere.
            changes[begun:] = [each for each in changes[begun:] if each.change not in ("INSERT", "UPDATE", "DELETE")]
            begun = None
    return max(changes, key=lambda each: each.destructive, default=Reading())._replace(local=local)


def _may_lose(change: str, statement: list[str] | str) -> bool:
    if not ADDITIONS.match(change):
        return True
    if isinstance(statement, str) or change.startswith(("GRANT", "REVOKE", "CREATE TRIGGER", "CREATE POLICY")):
        return False
    losing = LOSING | RETYPING if change == "ALTER TABLE" else LOSING
    # `ON DELETE CASCADE` and `FOR UPDATE` describe, and `replace(` is a function.
    neighbours = zip(["", *statement], statement, [*statement[1:], ""], strict=False)
    return any(
        token in losing and before not in ("ON", "FOR", ".") and after not in ("(", "NOT", "DEFAULT")
        for before, token, after in neighbours
    )


def _statements(text: str, dialect: Dialect) -> Iterator[list[str] | str]:
    """Each statement as upper-case tokens, and each command to the client itself as its text."""
    comment, string, command = LEXICONS[dialect]
    pattern = (
        rf"""(?s){comment}|(?P<string>{string}|"[^"]*+"?|`[^`]*+`?)|(?P<command>{command})|(?P<token>[\w$]++|[;().@])"""
    )
    tokens: list[str] = []
    for match in re.finditer(pattern, text):
        if match["string"]:
            tokens.append(STRING)
        elif match["command"] or match["token"] == ";":
            if tokens:
                yield tokens
            if match["command"]:
                yield match["command"].strip()
            tokens = []
        elif match["token"]:
            tokens.append(match["token"].upper())
    if tokens:
        yield tokens


def _client_command(command: str, dialect: Dialect) -> Reading:
    if command.lower().startswith("\\copy"):
        inner = read_sql(command[1:], dialect)
        return Reading(inner.change, local=True)
    if re.match(r"\\(?:i|ir|include\w*|gexec)\b|@|:r\b", command) or (command == "\\." and dialect == "mysql"):
        return Reading(UNSEEN, local=True)
    if command.startswith("\\password"):
        return Reading("a password change")
    if dialect == "postgres":
        return Reading(local="`" in command or not (command in ("\\", "\\.") or PSQL_HARMLESS.match(command)))
    return Reading(local=not re.match(r"\\[Ggsquch]|(?i:go)", command))


def _statement(tokens: list[str], dialect: Dialect) -> Reading:
    words = [token for token in tokens if token not in "()"] or ["SELECT"]
    first, second = words[0], "".join(words[1:2])
    if first == "EXPLAIN" or (first == "ANALYZE" and second in QUERIES - {"TABLE"}):
        # Only with ANALYZE is the statement really run.
        analyzed = "ANALYZE" in words[:8] and not {"FALSE", "OFF"} & set(words[:4])
        return _query(tokens, dialect) if analyzed else Reading()
    if first == "COPY":
        exports = "TO" in words and ("FROM" not in words or tokens[1] == "(")
        return Reading(_query(tokens, dialect).change if exports else "COPY FROM", local="STDOUT" not in words)
    if first == "SET" and {"GLOBAL", "PERSIST", "PERSIST_ONLY", "PASSWORD", "CLUSTER"} & set(words[1:4]):
        return Reading("a change of server settings")
    if first in QUERIES:
        return _query(tokens, dialect)
    if _is_harmless(first, second, dialect):
        return Reading()
    if first == "CREATE" and second in ("TEMP", "TEMPORARY"):
        return _query(tokens, dialect)
    return _order(words, dialect)


def _is_harmless(first: str, second: str, dialect: Dialect) -> bool:
    if first in ("EXEC", "EXECUTE"):
        return second.startswith(("SP_HELP", "SP_WHO", "SP_COLUMNS", "SP_TABLES", "SP_SPACE"))
    return first in HARMLESS or (first, second) == ("START", "TRANSACTION") or (first, dialect) == ("RESET", "postgres")


def _order(words: list[str], dialect: Dialect) -> Reading:
    """A statement that is no query: it is named by its verb, and by the kind of thing that it changes."""
    first = words[0]
    if first in CLIENT_OUTPUT and (dialect, first) != ("other", "SYSTEM"):
        return Reading(local=True)
    if first == "SOURCE" or not first.isalpha() or len(first) > 10:
        return Reading(UNSEEN, local=True)
    noun = next((word for word in words[1:5] if word in OBJECTS), None) if first not in ("GRANT", "UPDATE") else None
    return Reading(f"{first} {noun}" if noun else first, local=first in ("BACKUP", "DO", "EXPORT", "CALL", "EXEC"))


def _query(tokens: list[str], dialect: Dialect) -> Reading:
    """A statement that starts as a query, but may hold a change."""
    assigns = "SET" in tokens
    local = "OUTFILE" in tokens or "DUMPFILE" in tokens or "LO_EXPORT" in tokens
    for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
        if after == "(" and CHANGING_FUNCTION.fullmatch(token):
            return Reading(f"a call of {token.lower()}()", local)
        if before in (".", "@", "FOR", "KEY") or after in ("(", ")", ""):
            continue
        if (token, after) in (("INSERT", "INTO"), ("DELETE", "FROM"), ("MERGE", "INTO")):
            return Reading(token, local)
        if token == "UPDATE" and after not in ("FROM", "AS") and assigns:
            return Reading(token, local)
        if token in ("CREATE", "DROP", "ALTER", "TRUNCATE") and after in OBJECTS:
            return Reading(f"{token} {after}", local)
        # T-SQL needs no semicolon between statements.
        if dialect == "mssql" and token in ("INSERT", "DELETE", "EXEC", "EXECUTE", "GRANT", "REVOKE", "RESTORE"):
            return Reading(token, local)
        if token == "INTO" and after not in ("@", "OUTFILE", "DUMPFILE", "TEMP", "TEMPORARY"):
            return Reading("SELECT INTO", local)
    return Reading(local=local)
