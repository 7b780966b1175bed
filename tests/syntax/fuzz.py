"""Generates shell lines, sound and mangled. They are only ever read, never run.

To look for hangs and crashes for ten minutes: python tests/syntax/fuzz.py 600 [SEED]
"""

import random
import sys
import tempfile
import time

from shellguard.analysis import analyze

WORDS = r"""a b.txt 'c;d' "e|f" g\;h $v "$v" ${v:-x} ${v%.*} ${#v} "${w[@]}" {a,b} *.txt ~/x $'\n' "a\b" 'b''c' a#b
    $((1+v)) "$@" ${v/a/b} ${v:1:2} -f done"""
WORD_FORMS = ["$( C )", '"x$( C )"', "${v:-$( C )}", "<( C )", "$((1+$( C )))", '"${v#$( C )}"', "`N a`"]
FORMS = [
    *("C; C", "C\nC", "S && S", "S ||\nS", "S | S", "S & S", "( C )", "{ C; }", "{ C; } >W", "! S", "time S"),
    *("if C; then C; fi", "if C\nthen C\nelif C; then C; elif C; then C; elif C; then C; else C; fi"),
    *("while C; do C; done <W", "until C; do C; done", "for v in W W; do C; done", "for ((v=0;v<2;v++)); do C; done"),
    *("case W in a|b) C;; (*) C;& c) esac", "f() { C; }", "function f { C; }", "[[ W == W && -f W ]]", "((v++))"),
    *("v=W", "w=(W W)", "{ N <<'E'\n$(text\nE\n}", "{ N <<-E # it's\n\t$(N a) 'x\n\tE\n}"),
]
NAMES = "rm echo cd mv eval f set shift break return local read trap printf test unset cat pushd popd export let"
SPLINTERS = [*"'\"`\\$(){}[]<>|&;#*?!~=\n\t é\udcff", "${", "$(", "$((", "<<", "<<E\n", "\\\n", "[[", "esac", "sh -c "]


def line(rng: random.Random, names: list[str], depth: int = 3) -> str:
    """A valid line. In the forms, C is a command, S a simple one, W a word and N the name of a program."""

    def fill(form: str, depth: int) -> str:
        return "".join(part(letter, depth - 1) if letter in "CSWN" else letter for letter in form)

    def part(letter: str, depth: int) -> str:
        if letter == "N":
            return rng.choice(names)
        if letter == "W":
            nests = depth > 0 and rng.random() < 0.3
            return fill(rng.choice(WORD_FORMS).replace("<(", " <("), depth) if nests else rng.choice(WORDS.split())
        if letter == "C" and depth > 0:
            return fill(rng.choice(FORMS), depth)
        return fill(rng.choice(["N", "N W", "N W W", "v=W N W", "N W > W 2>&1"]), depth + 1)

    return part("C", depth)


def mangled(rng: random.Random) -> str:
    text = line(rng, NAMES.split())
    for _ in range(rng.choice([0, 0, 1, 2, 5])):
        at = rng.randrange(len(text) + 1)
        text = text[:at] + rng.choice([*SPLINTERS, text[at : at + 9] * 3]) + text[at + rng.randrange(3) :]
    return text


def fault(text: str, folder: str, shell: str = "bash") -> str | None:
    doubts = analyze(text, folder, {"HOME": folder}, shell=shell).doubts
    return next((doubt for doubt in doubts if "a bug" in doubt or "seconds" in doubt), None)


def main(seconds: float, seed: int = 0) -> int:
    rng = random.Random(seed)
    deadline = time.monotonic() + seconds
    lines = faults = 0
    with tempfile.TemporaryDirectory() as folder:
        while time.monotonic() < deadline:
            text = mangled(rng)
            lines += 1
            if found := fault(text, folder, rng.choice(["bash"] * 8 + ["zsh", "fish"])):
                faults += 1
                print(found, ascii(text), flush=True)
    print(f"{lines} lines, {faults} faults")
    return min(faults, 1)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
