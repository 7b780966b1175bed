"""What a running shell tells about itself, as the analysis reads it."""

import os
import random
import subprocess

import pytest

from shellguard.analysis import analyze
from shellguard.runner.shell_scripts import word


def read(line, **facts):
    told = {key.replace("_", " ", 1): value for key, value in facts.items()}
    plan = analyze(line, os.getcwd(), os.environ, fresh=False, facts=told)
    return plan.verdict, sorted(os.path.basename(target.path) for target in plan.targets)


@pytest.mark.parametrize(
    ("line", "facts", "verdict", "targets"),
    [
        ("ls a", {"alias_ls": "ls --color"}, "read-only", []),
        ("echo $(ls a); eval ls b", {"alias_ls": "rm"}, "targeted", ["a", "b"]),
        ("\\ls a; command ls a; sh -c 'ls a'; echo ls", {"alias_ls": "rm"}, "read-only", []),
        ("nice zap a", {"alias_nice": "nice ", "alias_zap": "rm"}, "targeted", ["a"]),
        ("note x", {"alias_note": "echo > a"}, "targeted", ["a"]),
        ("false && both b", {"alias_both": "rm a; rm"}, "read-only", []),
        ("both b", {"alias_both": "rm a; rm"}, "opaque", ["a", "b"]),
        ("cp a b", {"alias_cp": "cp x y #"}, "opaque", ["y"]),
        ("unalias rm\nrm a", {"alias_rm": "echo"}, "opaque", []),
        ("rm a", {"function_rm": ""}, "opaque", ["a"]),
        ("command cat a", {"function_cat": ""}, "read-only", []),
        ("rm $v", {"variable_v": "a b"}, "targeted", ["a", "b"]),
        ("rm a$v", {"unset_v": ""}, "targeted", ["a"]),
        ("v=A; rm $v", {"special_v": "l"}, "opaque", []),
        ("rm $SECONDS", {"variable_SECONDS": "1"}, "opaque", []),
        ("cat a", {"option_keyword": ""}, "opaque", []),
    ],
)
def test_facts_decide_the_plan(work, line, facts, verdict, targets):
    assert read(line, **facts) == (verdict, targets)


def test_aliases_expand_as_in_bash(work):
    chance, names = random.Random(6), ["p", "q", "r", "touch"]
    for _ in range(150):
        aliases = {
            name: " ".join(chance.choices([*names, "touch", "x"], k=chance.randint(1, 2))) + chance.choice(["", " "])
            for name in chance.sample(names, 3)
        }
        line = " ".join(chance.choices(names, k=3))
        verdict, targets = read(line, **{f"alias_{name}": value for name, value in aliases.items()})
        definitions = "".join(f"alias {name}={word(value)}\n" for name, value in aliases.items())
        subprocess.run(["bash", "-O", "expand_aliases", "-c", definitions + line], capture_output=True)
        made = sorted({*os.listdir()} - {"a", "b"})
        assert verdict == "opaque" or targets == made, (aliases, line)
        for name in made:
            os.unlink(name)
