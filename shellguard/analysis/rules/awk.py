"""awk: read-only unless its program redirects, pipes or calls `system`."""

import re
from collections.abc import Iterator

from shellguard.analysis.call import Call, Unknown, part_of
from shellguard.analysis.options import read_options
from shellguard.analysis.rules.rule import rule
from shellguard.analysis.rules.sed import edit_in_place

_OPTIONS = """-F|--field-separator= -v|--assign= -f|--file= -e|--source= -i|--include= -b|--characters-as-bytes
    -c|--traditional -P|--posix -r|--re-interval -M|--bignum -n|--non-decimal-data -S|--sandbox -k|--csv"""
_TOKEN = re.compile(r'"(?:[^"\\\n]|\\.)*+"|\#[^\n]*|\\\n|[ \t\r]+|\$?[\w.]+|\|\||&&|>>|\+\+|--|.', re.DOTALL)
# Within brackets, a slash does not end a pattern.
_BRACKETS = r"\[\^?+\]?+(?:\[:\w+:\]|[^\]\\\n]|\\.)*+\]"
_PATTERN = re.compile(rf"/(?:{_BRACKETS}|[^/\[\\\n]|\\.)*+/", re.DOTALL)
_ASSIGNMENT = re.compile(r"[A-Za-z_][\w:]*=")
_BEFORE_PATTERN = ("print", "printf", "return", "case", "else", "do", "in")
_ENDS = (";", "\n", "}")


@rule(
    "awk gawk mawk nawk",
    changes={
        """awk '{ print $1 > "b.txt" }' a.txt""": "b.txt",
        """awk '{ printf("%s",\n $1) >> "out"; }' a.txt""": "out",
        """awk '{ sub(/[^/]*$/, ""); print > "b.txt"; sub(/[[:digit:]/#]/, "") }' a.txt""": "b.txt",
        "gawk -i inplace -v inplace::suffix=.bak '{ print 1 }' n=1 a.txt": "a.txt a.txt.bak",
    },
    reads=[
        "awk -F: '$1 > 2 || /a|b>/ { print ($1 > 3), $2 / 2 }' a.txt",
        """awk '{ print "system(x) > y" > "/dev/stderr" } # |' a.txt""",
    ],
    doubts=[
        """awk '{ system("rm " $1) }' a.txt""",
        """awk '{ print > $1 ".txt" }' a.txt""",
        """awk '{ print > "part" NR }' a.txt""",
        """awk '{ x = $1 / 2; print | "sh"; y = $1 / 3 }' a.txt""",
        "awk -f missing a.txt",
    ],
)
def awk(call: Call) -> None:
    options = read_options(call, _OPTIONS, permute=False)
    files = options.operands
    programs = [*options.values("-e"), *(call.read(name) or Unknown(name) for name in options.values("-f"))]
    if not programs:
        programs, files = files[:1], files[1:]
    for program in programs:
        if isinstance(program, Unknown):
            call.doubt("awk's program is not known until it runs")
        else:
            _judge_program(call, program, options.values("-v"))
    libraries = set(options.values("-i"))
    if libraries - {"inplace", "inplace.awk"}:
        call.doubt("awk includes a library")
    if libraries & {"inplace", "inplace.awk"}:
        settings = (word for word in options.values("-v") if word.startswith(("inplace::suffix=", "INPLACE_SUFFIX=")))
        suffix = next((part_of(word, word.partition("=")[2]) for word in settings), "")
        for word in files:
            if not _ASSIGNMENT.match(word):
                edit_in_place(call, word, suffix)


def _judge_program(call: Call, program: str, settings: list[str]) -> None:
    tokens = [*_tokens(program), "\n", "\n"]
    # How many parentheses are open within a print statement; None outside one.
    depth: int | None = None
    for index, token in enumerate(tokens):
        if token in ("system", "|", "@", '"'):
            call.doubt("awk's program may run a command")
            return
        if token in ("print", "printf"):
            depth = 0
        elif depth is None:
            continue
        elif token in ("(", ")"):
            depth += 1 if token == "(" else -1
        elif token in _ENDS and depth <= 0 and tokens[index - 1] not in (",", "&&", "||", "?", ":"):
            depth = None
        elif token in (">", ">>") and depth <= 0:
            name, after = tokens[index + 1 : index + 3]
            if name.startswith('"') and "\\" not in name and after in _ENDS:
                call.write(name[1:-1])
            else:
                call.doubt("awk's program writes to a file whose name it computes")
                for setting in settings:
                    if setting.startswith(f"{name}=") and after in _ENDS:
                        call.guess(part_of(setting, setting.partition("=")[2]))


def _tokens(program: str) -> Iterator[str]:
    """Without spaces and comments. A stray quote stands for a string or pattern that never ends."""
    at = 0
    previous = "\n"
    while match := _TOKEN.match(program, at):
        divides = previous not in _BEFORE_PATTERN and (previous[-1].isalnum() or previous[-1] in '_.)]"')
        if match[0] == "/" and not divides and previous not in ("++", "--"):
            match = _PATTERN.match(program, at)
        if match is None or match[0] == '"':
            yield '"'
            return
        at = match.end()
        if match[0][0] not in "# \t\r\\":
            previous = match[0]
            yield previous
