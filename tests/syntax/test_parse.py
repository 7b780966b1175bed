import itertools
import json
import random
import shutil
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from shellguard.syntax import nodes, parse
from shellguard.syntax.tables import read_tables, write_tables
from tests.syntax import fuzz

NAMES = [f"p{number}" for number in range(1000)]


def our_commands(node):
    if isinstance(node, nodes.Heredoc):
        node = node.body
    if isinstance(node, nodes.Simple) and node.words:
        yield node.words[0].bare, len(node.words), len(node.assignments)
    if isinstance(node, tuple):
        yield from itertools.chain.from_iterable(map(our_commands, node))


def shfmt_commands(node):
    if isinstance(node, dict):
        if node.get("Type") == "CallExpr" and node.get("Args"):
            yield node["Args"][0]["Parts"][0].get("Value"), len(node["Args"]), len(node.get("Assigns", []))
        node = list(node.values())
    if isinstance(node, list):
        yield from itertools.chain.from_iterable(map(shfmt_commands, node))


@pytest.mark.skipif(not shutil.which("shfmt"), reason="needs shfmt")
def test_finds_the_commands_that_shfmt_finds():
    compared = 0
    for seed in range(200):
        text = fuzz.line(random.Random(seed), NAMES)
        theirs = subprocess.run(["shfmt", "--to-json"], input=text, capture_output=True, text=True)
        script = parse(text)
        assert script.error is None, text
        if theirs.returncode == 0:
            compared += 1
            assert Counter(our_commands(script)) == Counter(shfmt_commands(json.loads(theirs.stdout))), text
    assert compared > 180


def test_mangled_lines_cause_no_fault(home):
    for seed in range(500):
        text = fuzz.mangled(random.Random(seed))
        assert fuzz.fault(text, str(home)) is None, text


@pytest.mark.parametrize(
    "bad", ["if then", 'echo "a"\'${', "a &&", "{ b }", "a; ;", "b )", "$(", "for x in a; b; done"]
)
def test_keeps_the_lines_before_an_error(bad):
    script = parse("first\n" + bad)
    assert script.error
    assert list(our_commands(script)) == [("first", 1, 0)]


def test_threads_get_the_same_trees():
    texts = ["if a; then " + "b; " * count + "fi" for count in range(1, 60)]
    with ThreadPoolExecutor(8) as pool:
        counts = [len(list(our_commands(script))) for script in pool.map(parse, texts)]
    assert counts == list(range(2, 61))


def test_tables_are_used_only_when_whole_and_current(tmp_path):
    cache = tmp_path / "tables.json"
    assert read_tables(str(cache), ["rule"]) is None
    write_tables(str(cache), ["rule"], [[{"WORD": 1}]])
    assert read_tables(str(cache), ["rule"]) == [[{"WORD": 1}]]
    assert read_tables(str(cache), ["another rule"]) is None
    cache.write_bytes(cache.read_bytes().replace(b":1", b":2"))
    assert read_tables(str(cache), ["rule"]) is None
    write_tables(str(tmp_path / "missing" / "tables.json"), ["rule"], [])
