"""xargs and parallel: commands whose last words come from input."""

import re

from shellguard.analysis.call import Call, Unknown, UnknownWord, part_of
from shellguard.analysis.options import GivenOptions, read_options
from shellguard.analysis.rules.rule import rule

MAX_RUNS = 5000

_XARGS = """-0|--null -a|--arg-file= -d|--delimiter= -E= -e|--eof=? -I= -i|--replace=? -L= -l|--max-lines=? -J=
    -n|--max-args= -o|--open-tty -P|--max-procs= -p|--interactive -r|--no-run-if-empty -s|--max-chars= -t|--verbose
    -x|--exit"""
_PARALLEL = "-j|--jobs|-P= -n|--max-args= -N= -I= -a|--arg-file= -S|--sshlogin= --colsep= --joblog= --delay= --halt="


@rule(
    "xargs",
    changes={
        "xargs rm < list": "a.txt b.txt",
        "xargs -a list -I % mv % %.old": "a.txt b.txt a.txt.old b.txt.old",
        "xargs -n 2 cp <<< 'a.txt one b.txt two'": "one two",
        "xargs -d , rm -f <<< a.txt,": "a.txt '\n'",
    },
    reads=["ls | xargs grep -l one", "ls | xargs", "ls | xargs -I{} wc -l {}"],
    doubts=["ls | xargs rm", "ls | xargs sed -n p", "ls | xargs -I{} sh -c 'cat {}'", "xargs rm <<< \"'a b'\""],
    effects={"cat ids | xargs -I{} curl -X DELETE https://example.com/{}": "network!"},
)
def xargs(call: Call) -> None:
    options = read_options(call, _XARGS, permute=False)
    command = options.operands or ["echo"]
    marker = options.value("-I", "-i", "-J")
    items = _items(call, options, by_line=marker is not None)
    inner = call if options.has("-a") else call.with_stdin(None)
    size = 1 if marker is not None else _batch_size(options, items)
    if items is None or len(items) > MAX_RUNS * size or options.has("-L", "-l", "-J", "-s", "-E", "-e"):
        items = [Unknown("$(input)") if marker is None or options.has("-J") else UnknownWord("$(input)")]
    if marker is not None:
        for item in items:
            inner.run([substitute(word, marker or "{}", item) for word in command])
    else:
        for start in range(0, len(items) or 1, size or 1):
            inner.run([*command, *items[start : start + (size or 1)]])


def _batch_size(options: GivenOptions, items: list[str] | None) -> int:
    count = options.value("-n") or ""
    return int(count) if count.isdecimal() and len(count) < 9 else len(items or ())


def substitute(word: str, marker: str, item: str) -> str:
    if marker not in word:
        return word
    return part_of(word if isinstance(word, Unknown) else item, word.replace(marker, item))


def _items(call: Call, options: GivenOptions, *, by_line: bool) -> list[str] | None:
    file = options.value("-a")
    text = call.input() if file is None else call.read(file)
    if text is None:
        return None
    delimiter = "\0" if options.has("-0") else options.value("-d")
    if delimiter is not None:
        delimiter = {"\\n": "\n", "\\t": "\t", "\\0": "\0"}.get(delimiter, delimiter)
        return text.removesuffix(delimiter).split(delimiter) if len(delimiter) == 1 else None
    if set(text) & set("'\"\\\0"):
        return None
    return re.findall(r"[^ \t\n][^\n]*" if by_line else r"[^ \t\n]+", text)


@rule(
    "parallel",
    doubts=["parallel gzip ::: a.txt"],
    effects={"parallel -j4 git push ::: a b": "network", "parallel echo git push ::: a": ""},
)
def parallel(call: Call) -> None:
    call.doubt("the commands that parallel builds are not known until it runs")
    words = read_options(call, _PARALLEL, permute=False, lenient=True).operands
    end = next((index for index, word in enumerate(words) if word.startswith(":::")), len(words))
    if end:
        call.run([*(Unknown(word) if "{" in word else word for word in words[:end]), Unknown("$(input)")])
