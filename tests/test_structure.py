"""Rules about the source that the linters do not know."""

import ast
import re
from collections import defaultdict
from pathlib import Path

from radon.complexity import cc_visit

from shellguard.system.paths import PACKAGE

SOURCES = {path.relative_to(PACKAGE): path.read_text() for path in Path(PACKAGE).rglob("*.py")}
TREES = {path: ast.parse(text) for path, text in SOURCES.items()}
# Modules that do the same job in different packages.
SAME_ROLE = {"codec", "editing", "guard", "server"}


def repeated(pairs):
    places = defaultdict(list)
    for name, path in pairs:
        places[name].append(str(path))
    return {name: sorted(paths) for name, paths in places.items() if len(paths) > 1}


def test_no_function_is_dense():
    blocks = ((path, block) for path, text in SOURCES.items() for block in cc_visit(text))
    assert [f"{path}: {block.name}" for path, block in blocks if block.complexity > 20] == []


def foreign_names(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (part for alias in node.names for part in alias.name.split("."))
        elif isinstance(node, ast.ImportFrom) and not node.module.startswith("shellguard"):
            yield from (*node.module.split("."), *(alias.name for alias in node.names))
        elif isinstance(node, ast.Attribute) and not (isinstance(node.value, ast.Name) and node.value.id == "self"):
            yield node.attr


def test_no_private_name_of_a_library_is_relied_on():
    documented = {"_thread", "_exit", "_replace", "_fields", "_field_defaults", "_make", "_asdict"}
    # `hashlib` stands in where this one is gone.
    allowed = documented | {"_blake2"} | set(re.findall(r"(?:def |self\.)(_\w+)", "".join(SOURCES.values())))
    used = ((name, str(path)) for path, tree in TREES.items() for name in foreign_names(tree))
    assert [(name, path) for name, path in used if re.match("_[^_]", name) and name not in allowed] == []


def test_no_class_name_means_two_things():
    """The API's results are the public forms of inner values, and share their names."""
    trees = ((path, tree) for path, tree in TREES.items() if path != Path("api/results.py"))
    classes = ((node.name, path) for path, tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
    assert repeated((name, path) for name, path in classes if name[0] != "_") == {}


def test_no_module_name_means_two_things():
    """A subcommand, or a set of phrases, is named after the module that it speaks for."""
    paths = (path for path in SOURCES if path.stem[0] != "_" and path.parent.name not in ("cli", "phrases"))
    assert repeated((path.stem, path) for path in paths if path.stem not in SAME_ROLE) == {}
