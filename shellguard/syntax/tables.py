"""Imports bashlex without rebuilding its LALR tables, which is most of the cost of importing it.

The tables are kept as JSON beside bashlex's bytecode, so only someone who could change its code can change them.
"""

import contextlib
import importlib
import importlib.util
import json
import os
import sys
import zlib
from typing import Any


def load_bashlex() -> Any:
    """The caller holds a lock."""
    if "bashlex" in sys.modules:
        return sys.modules["bashlex"]
    spec = importlib.util.find_spec("bashlex")
    if not (spec and spec.loader and spec.cached):
        import bashlex

        return bashlex
    cache = os.path.join(os.path.dirname(spec.cached), "shellguard-tables.json")
    # The package builds its parser as it is imported, so its table class is swapped before it runs.
    package = sys.modules["bashlex"] = importlib.util.module_from_spec(spec)
    try:
        yacc: Any = importlib.import_module("bashlex.yacc")
        yacc.LRTable = _caching(yacc.LRTable, cache)
        spec.loader.exec_module(package)
    except BaseException:
        del sys.modules["bashlex"]
        raise
    return package


def _caching(table_class: Any, cache: str) -> Any:
    def make(grammar: Any, log: Any = None) -> Any:
        rules = [str(production) for production in grammar.Productions]
        if saved := read_tables(cache, rules):
            table = table_class.__new__(table_class)
            table.lr_productions = grammar.Productions
            table.lr_action, table.lr_goto = (dict(enumerate(rows)) for rows in saved)
        else:
            table = table_class(grammar, log)
            write_tables(cache, rules, [list(table.lr_action.values()), list(table.lr_goto.values())])
        return table

    return make


def read_tables(cache: str, rules: list[str]) -> Any:
    """None if the file is missing, damaged or made for another grammar."""
    try:
        with open(cache, "rb") as file:
            checksum, _, data = file.read().partition(b"\n")
    except OSError:
        return None
    return json.loads(data) if checksum == _checksum(rules, data) else None


def write_tables(cache: str, rules: list[str], tables: Any) -> None:
    data = json.dumps(tables, separators=(",", ":")).encode()
    unfinished = f"{cache}.{os.getpid()}"
    try:
        with open(unfinished, "xb") as file:
            file.write(_checksum(rules, data) + b"\n" + data)
        os.replace(unfinished, cache)
    except OSError:
        with contextlib.suppress(OSError):
            os.unlink(unfinished)


def _checksum(rules: list[str], data: bytes) -> bytes:
    return b"%08x" % zlib.crc32(data, zlib.crc32("\n".join(rules).encode()))
