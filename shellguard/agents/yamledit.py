"""Adds to and removes from a YAML document as `jsonedit` does: what is not touched stays as it was typed."""

import json
from typing import Any

import yaml

from shellguard.agents.jsonedit import Path


def load(text: str) -> Any:
    """Raises ValueError."""
    try:
        return {} if yaml.compose(text, yaml.SafeLoader) is None else yaml.safe_load(text)
    except yaml.MarkedYAMLError as error:
        raise ValueError(f"line {error.problem_mark.line + 1 if error.problem_mark else 1}: {error.problem}") from None
    except yaml.YAMLError as error:
        raise ValueError(str(error).partition("\n")[0]) from None


def dump(value: Any) -> str:
    return yaml.safe_dump(value, sort_keys=False, allow_unicode=True, width=1 << 20)


def add(text: str, path: Path, key: str | None, value: Any) -> str:
    """Append a member to the mapping at `path`, or with no key an item to the list there."""
    addition = [value] if key is None else {key: value}
    node = _node(text, path)
    if node and node.flow_style:
        position, inside = node.start_mark.index + 1, json.dumps(addition)[1:-1]
        position = _entries(node)[-1][2].end_mark.index if node.value else position
        return text[:position] + ", " * bool(node.value) + inside + text[position:]
    position = _line_end(text, node) if node else len(text)
    start = _dash(text, node.value[0]) if isinstance(node, yaml.SequenceNode) else node.start_mark.index if node else 0
    indent = " " * (start - text.rfind("\n", 0, start) - 1)
    newline = "\r\n" if "\r\n" in text else "\n"
    lines = dump(addition).splitlines()
    opening = newline if text[:position] and text[position - 1] != "\n" else ""
    return text[:position] + opening + "".join(indent + line + newline for line in lines) + text[position:]


def remove(text: str, path: Path) -> str:
    parent = _node(text, path[:-1])
    entries = _entries(parent)
    index = max(place for place, entry in enumerate(entries) if entry[0] == path[-1])
    _, first, value = entries[index]
    if parent.flow_style:
        start, end = first.start_mark.index, value.end_mark.index
        if index:
            start = entries[index - 1][2].end_mark.index
        elif len(entries) > 1:
            end = entries[1][1].start_mark.index
        return text[:start] + text[end:]
    start = _dash(text, first) if isinstance(parent, yaml.SequenceNode) else first.start_mark.index
    return text[: text.rfind("\n", 0, start) + 1] + text[_line_end(text, value) :]


def _node(text: str, path: Path) -> Any:
    node = yaml.compose(text, yaml.SafeLoader)
    for key in path:
        if not (found := [value for name, _, value in _entries(node) if name == key]):
            raise ValueError(f"{key} is merged in from elsewhere")
        node = found[-1]
    return node


def _entries(node: Any) -> list[tuple[str | int, Any, Any]]:
    """Each one's key, its first node and its value."""
    if isinstance(node, yaml.SequenceNode):
        return [(index, item, item) for index, item in enumerate(node.value)]
    return [(key.value, key, value) for key, value in node.value]


def _dash(text: str, item: Any) -> int:
    return text.rfind("-", 0, item.start_mark.index)


def _line_end(text: str, node: Any) -> int:
    """Just past a node's last line. A block's own end mark lies beyond the comments that follow it."""
    while isinstance(node, yaml.CollectionNode) and not node.flow_style:
        node = _entries(node)[-1][2]
    return text.find("\n", node.end_mark.index - 1) + 1 or len(text)
