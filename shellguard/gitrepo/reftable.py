"""The refs in git's reftable format, without their logs. dulwich's reader misses refs in tables of several blocks."""

import os
import struct
import zlib
from collections.abc import Iterable, Iterator, Mapping

from shellguard.gitrepo.index import offset_number

TABLE_LIST = "tables.list"
_DELETED, _ONE_ID, _PEELED, _SYMBOLIC = range(4)
_SYMBOLIC_PREFIX = b"ref: "
_SMALLEST_BLOCK, _LARGEST_BLOCK = 4096, 2**24 - 1


def read_refs(tables: Iterable[bytes]) -> dict[str, bytes]:
    """The refs of a stack, oldest table first. Raises ValueError.

    A value is `ref: NAME`, or an id in hex, followed for a tag by the id that it peels to.
    """
    try:
        refs = {os.fsdecode(name): value for table in tables for name, value in _records(table)}
    except IndexError as error:
        raise ValueError("a reftable is cut short") from error
    return {name: value for name, value in refs.items() if value}


def _header(table: bytes) -> bytes:
    if not table.startswith((b"REFT\1", b"REFT\2")):
        raise ValueError("not a reftable")
    return table[: 24 if table[4] == 1 else 28]


def _records(table: bytes) -> Iterator[tuple[bytes, bytes]]:
    header = _header(table)
    width = 32 if header[24:] == b"s256" else 20
    # The first block counts the header as its own.
    start, position = 0, len(header)
    while table[position] == ord("r"):
        end = start + int.from_bytes(table[position + 1 : position + 4])
        restarts = end - 2 - 3 * int.from_bytes(table[end - 2 : end])
        if restarts <= position:
            raise ValueError("a block of a reftable is empty")
        name, position = b"", position + 4
        while position < restarts:
            name, value, position = _record(table, position, name, width)
            yield name, value
        while not table[end]:
            end += 1
        start = position = end


def _record(table: bytes, position: int, previous: bytes, width: int) -> tuple[bytes, bytes, int]:
    shared, position = offset_number(table, position)
    packed, position = offset_number(table, position)
    length, kind = divmod(packed, 8)
    name = previous[:shared] + table[position : position + length]
    _, position = offset_number(table, position + length)
    if kind == _SYMBOLIC:
        length, position = offset_number(table, position)
        return name, _SYMBOLIC_PREFIX + table[position : position + length], position + length
    end = position + kind * width
    return name, table[position:end].hex(" ", width).encode(), end


def next_table(newest: bytes, refs: Mapping[str, bytes | None]) -> tuple[str, bytes]:
    """The name and content of a table that, put on top of `newest`, sets some refs and deletes others."""
    header, number = _header(newest), int.from_bytes(newest[16:24]) + 1
    records = b"".join(_written(name, refs[os.fsdecode(name)]) for name in sorted(map(os.fsencode, refs)))
    first = len(header) + 4
    # One block, with one restart point.
    if (length := first + len(records) + 5) > _LARGEST_BLOCK:
        raise ValueError("too many refs for one block")
    header = header[:5] + max(length, _SMALLEST_BLOCK).to_bytes(3) + struct.pack(">QQ", number, number) + header[24:]
    footer = header + bytes(40)
    table = b"".join(
        (header, b"r", length.to_bytes(3), records, first.to_bytes(3), b"\0\1", footer, zlib.crc32(footer).to_bytes(4))
    )
    return f"0x{number:012x}-0x{number:012x}-{zlib.crc32(table):08x}.ref", table


def _written(name: bytes, value: bytes | None) -> bytes:
    if value is None:
        kind, data = _DELETED, b""
    elif value.startswith(_SYMBOLIC_PREFIX):
        target = value.removeprefix(_SYMBOLIC_PREFIX)
        kind, data = _SYMBOLIC, _number(len(target)) + target
    else:
        kind, data = _PEELED if b" " in value else _ONE_ID, bytes.fromhex(value.decode())
    return b"\0" + _number(len(name) * 8 + kind) + name + b"\0" + data


def _number(value: int) -> bytes:
    digits = [value & 0x7F]
    while value := value >> 7:
        value -= 1
        digits.append(0x80 | value & 0x7F)
    return bytes(reversed(digits))
