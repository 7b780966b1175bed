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
    scripts: list[str] = []
    suffix = None
    plain = call.program == "perl" and "PERL5OPT" not in call.env
    words = list(call.args)[::-1]
    while words and words[-1].startswith("-") and words[-1] != "-":
        word = words.pop()
        if word == "--":
            break
        for switch in _SWITCH.findall(word[1:]):
            letter, value = switch[0], part_of(word, switch[1:])
            if letter in "eEI" and not value and words:
                value = words.pop()
            if letter in "eE":
                scripts.append(value)
            elif letter == "i":
                suffix = value
            elif letter not in "pnawWXtTl0C":
                plain = False
        plain = plain and not isinstance(word, Unknown)
    files = words[::-1] if scripts else words[-2::-1]
    # `<>` takes a name such as `>out` or `command|` as an order.
    if any(could_be_flag(word) or word.strip().startswith((">", "|", "+")) or "|" in word for word in files):
        plain = False
    if not (plain and scripts and all(map(_is_plain, scripts))):
        call.doubt(f"{call.program}'s script may change any file")
    if suffix is not None:
        for word in files:
            edit_in_place(call, word, suffix)


def _is_plain(script: str) -> bool:
    if isinstance(script, Unknown) or _INTERPOLATED_CODE.search(script):
        return False
    at = 0
    while at < len(script) and (match := _STATEMENT.match(script, at)):
        at = match.end()
    return at == len(script)
