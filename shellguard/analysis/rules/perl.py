"""perl and ruby one-liners: `-i` names its files, and only the plainest perl scripts are taken on trust."""

import re

from shellguard.analysis.call import Call, Unknown, could_be_flag, part_of
from shellguard.analysis.rules.rule import rule
from shellguard.analysis.rules.sed import edit_in_place

_SWITCH = re.compile(r"[pnawWXtT]|[l0][0-7]*|C[\dIOESioDAL]*|[ieEFIMmr].*|.", re.DOTALL)
_PART = r"(?:(?!(?P={0}))[^\\]|\\.)*+(?P={0})"
_STATEMENT = re.compile(
    rf"""\s*+(?: (?:s|tr|y) (?P<edit>[/|\#,!:~%]) {_PART.format("edit")} {_PART.format("edit")} [gimsxdcr]*+ | print )
        (?: \s++ (?:if|unless) \s++ (?: !?(?P<test>/) {_PART.format("test")} [imsx]*+ | \$\.\s*+[=<>!]=?\s*+\d++ ) )?
        \s*+ (?:;\s*+|\Z)""",
    re.VERBOSE | re.DOTALL,
)
# Code runs inside a pattern or string through `(?{ })`, `@{[ ]}`, `${\ }` or a subscript.
_INTERPOLATED_CODE = re.compile(r"[?*]\{|[$@](?:\{(?!\d+\})|(?:[\w:']++|[^\w\s/|\\)])(?:->)?[\[{])")


@rule(
    "perl ruby",
    changes={
        "perl -pi -e 's/one/1/g' a.txt b.txt": "a.txt b.txt",
        "perl -i.bak -lpe 's|(o)|${1}x|; tr/a-z/A-Z/' link": "link link.bak",
        "perl -0777 -ni -e 'print unless /one/' a.txt": "a.txt",
    },
    reads=["perl -pe 's/one/1/' a.txt", "perl -v"],
    doubts=[
        "perl -pi -e 's/one/unlink q(b.txt)/e' a.txt",
        "perl -pe 's/one/@{[ unlink 1 ]}/' a.txt",
        "perl -pe 's/one/$x[unlink 1]/' a.txt",
        "perl -pe 's/a/b/' 'rm b.txt|'",
        "perl -MEvil -pe 's/a/b/' a.txt",
        "perl script.pl",
        "ruby -i -pe '$_.upcase!' a.txt",
    ],
)
def perl(call: Call) -> None:
    if list(call.args) in (["-v"], ["--version"]):
        return
    switches, operands = _read_switches(call)
    scripts = [value for letter, value in switches if letter in "eE"]
    files = operands if scripts else operands[1:]
    options = call.args[: len(call.args) - len(operands)]
    plain = call.program == "perl" and "PERL5OPT" not in call.env and not any(map(_is_an_order, files))
    plain = plain and all(letter in "eEipnawWXtTl0C" for letter, _ in switches)
    plain = plain and not any(isinstance(word, Unknown) and word.startswith("-") for word in options)
    if not (plain and scripts and all(map(_is_plain, scripts))):
        call.doubt(f"{call.program}'s script may change any file")
    if (suffix := dict(switches).get("i")) is not None:
        for word in files:
            edit_in_place(call, word, suffix)


def _read_switches(call: Call) -> tuple[list[tuple[str, str]], list[str]]:
    """Each letter with its value, and the words after them."""
    switches = []
    words = list(call.args)[::-1]
    while words and words[-1].startswith("-") and words[-1] != "-":
        word = words.pop()
        if word == "--":
            break
        for switch in _SWITCH.findall(word[1:]):
            letter, value = switch[0], part_of(word, switch[1:])
            switches.append((letter, words.pop() if letter in "eEI" and not value and words else value))
    return switches, words[::-1]


def _is_an_order(name: str) -> bool:
    """`<>` takes a name such as `>out` or `command|` as one."""
    return could_be_flag(name) or name.strip().startswith((">", "|", "+")) or "|" in name


def _is_plain(script: str) -> bool:
    if isinstance(script, Unknown) or _INTERPOLATED_CODE.search(script):
        return False
    at = 0
    while at < len(script) and (match := _STATEMENT.match(script, at)):
        at = match.end()
    return at == len(script)
