"""Asks bashlex for the shape of a skeleton such as `if c0 ; then c1 ; fi`, and checks the answer."""

import functools
import threading
from collections.abc import Iterator
from typing import Any

from shellguard.syntax.nodes import BadSyntax, Shape
from shellguard.syntax.tables import load_bashlex

# bashlex keeps state in its module.
_LOCK = threading.Lock()
_LONGEST_CACHED = 2_000


def shape_of(skeleton: str, placeholders: int) -> Shape:
    return (_cached if len(skeleton) <= _LONGEST_CACHED else _parse)(skeleton, placeholders)


def _parse(skeleton: str, placeholders: int) -> Shape:
    with _LOCK:
        bashlex = load_bashlex()
        try:
            tree = bashlex.parsesingle(skeleton)
        except Exception as error:  # It also rejects input by assertions and attribute errors.
            raise BadSyntax("its keywords or parentheses do not match") from error
    shape = ("list", *_shapes(tree))
    # bashlex can drop commands without a word.
    if list(_numbers(shape)) != list(range(placeholders)):
        raise BadSyntax("its commands do not fit together")
    return shape


_cached = functools.lru_cache(maxsize=512)(_parse)


def _shapes(node: Any) -> Iterator[Shape]:
    if isinstance(node, list):
        for item in node:
            yield from _shapes(item)
    elif node.kind == "word":
        if not node.word[1:].isdigit():
            raise BadSyntax(f"unexpected {node.word}")
        yield int(node.word[1:])
    elif node.kind == "reservedword":
        # From the second `elif` on, the branches are filed as the text of a keyword.
        yield from _shapes(node.word) if isinstance(node.word, list) else (node.word,)
    elif node.kind == "operator":
        yield node.op
    elif node.kind == "pipe":
        yield node.pipe
    elif node.kind == "redirect":
        yield from _shapes(node.output)
    else:
        yield (node.kind, *_shapes(node.list + node.redirects if node.kind == "compound" else node.parts))


def _numbers(shape: Shape) -> Iterator[int]:
    if isinstance(shape, int):
        yield shape
    elif isinstance(shape, tuple):
        for part in shape:
            yield from _numbers(part)
