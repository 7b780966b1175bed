"""What the programs that list or filter names will probably print. None means that there is no telling."""

import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence

from shellguard.analysis import places
from shellguard.analysis.call import Call, FileText, Unknown
from shellguard.analysis.findings import canonical
from shellguard.analysis.guesses.expressions import MAX_LENGTH, compiled, substituted
from shellguard.analysis.options import GivenOptions, read_options
from shellguard.analysis.rules.find import found_names

MAX_TEXT = 1 << 20

_UNPACKERS = ("cat", "zcat", "bzcat", "xzcat", "gzip", "gunzip", "bzip2", "xz", "pv")
_ARCHIVES = (".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")
_GREP = """-r|-R|--recursive -l|--files-with-matches -v|--invert-match -i|--ignore-case -F|--fixed-strings -E -I -s
    -w -Z|--null -e|--regexp= --include= --exclude= --exclude-dir= --color=?"""


def printed(call: Call) -> str | None:
    if any(isinstance(word, Unknown) for word in call.argv):
        return None
    if archive := _piped_archive(call):
        return archive
    if call.program not in _PROGRAMS:
        return None
    known, guess = _PROGRAMS[call.program]
    options = read_options(call, known, lenient=True, permute=call.program != "xargs")
    if options.strange and call.program != "find":
        return None
    text = guess(call, options)
    return text if text is not None and len(text) <= MAX_TEXT else None


def _piped_archive(call: Call) -> FileText | None:
    """`zcat x.tgz | tar x` extracts what `tar x < x.tgz` would."""
    path = call.path(call.argv[-1])
    return FileText(path) if path and call.program in _UNPACKERS and path.endswith(_ARCHIVES) else None


def _text(lines: Iterable[str], end: str = "\n") -> str:
    return "".join(line + end for line in lines)


def _read(call: Call, word: str) -> str | None:
    text = call.input() if word == "-" else call.read(word)
    return text if text is not None and len(text) <= MAX_TEXT and places.look(call, 1 + len(text) // 1000) else None


def _lines(call: Call, files: Sequence[str]) -> list[str] | None:
    lines = []
    for word in files or ["-"]:
        if (text := _read(call, word)) is None:
            return None
        lines += text.removesuffix("\n").split("\n") if text else []
    return lines


def _reordered(call: Call, options: GivenOptions) -> str | None:
    lines = _lines(call, options.operands)
    if lines is None:
        return None
    if call.program == "sort":
        lines.sort(reverse=options.has("-r"))
    return _text(lines[::-1] if call.program == "tac" else lines)


def _one_end(call: Call, options: GivenOptions) -> str | None:
    count = options.value("-n") or "".join(flag[1:] for flag, _ in options.flags) or "10"
    lines = _lines(call, options.operands)
    if lines is None or not re.fullmatch("[-+]?[0-9]{1,9}", count):
        return None
    if call.program == "head":
        return _text(lines[: int(count)])
    return _text(lines[max(0, int(count) - 1 if count[0] == "+" else len(lines) - abs(int(count))) :])


def _cut(call: Call, options: GivenOptions) -> str | None:
    field, lines = options.value("-f") or "", _lines(call, options.operands)
    if lines is None or not re.fullmatch("[1-9]", field):
        return None
    return _text(line.split(options.value("-d") or "\t")[: int(field)][-1] for line in lines)


def _sed(call: Call, options: GivenOptions) -> str | None:
    script, *files = [*options.values("-e"), *options.operands] or [""]
    lines = _lines(call, files)
    edited = lines and substituted(script, lines)
    return None if edited is None else _text(edited)


def _tr(call: Call, options: GivenOptions) -> str | None:
    text = _read(call, "-")
    if text is None:
        return None
    match options.operands:
        case ["A-Z", "a-z"] | ["[:upper:]", "[:lower:]"]:
            return text.lower()
        case ["a-z", "A-Z"] | ["[:lower:]", "[:upper:]"]:
            return text.upper()
        case [old, new]:
            old, new = ({"\\n": "\n", "\\0": "\0"}.get(word, word) for word in (old, new))
            return text.replace(old, new) if len(old) == len(new) == 1 else None
    return None


def _grep(call: Call, options: GivenOptions) -> str | None:
    source, *files = [*options.values("-e"), *options.operands] or [""]
    fixed = options.has("-F") or call.program == "fgrep"
    pattern = compiled(re.escape(source) if fixed else source, fold=options.has("-i"))
    if pattern is None or len(options.values("-e")) > 1:
        return None
    if not options.has("-l"):
        lines = None if options.has("-r") or len(files) > 1 else _lines(call, files)
        if lines is None:
            return None
        return _text(line for line in lines if bool(pattern.search(line)) != options.has("-v"))
    names = _files_below(call, files or ["."]) if options.has("-r") or call.program == "rg" else files
    matching = (name for name in names if pattern.search(_read(call, name) or ""))
    return None if options.has("-v") else _text(matching, "\0" if options.has("-Z") else "\n")


def _files_below(call: Call, roots: Sequence[str]) -> Iterator[str]:
    names = found_names(call._replace(argv=["find", "-H", *roots, "-type", "f", "-print0"]))
    return filter(None, (names or "").split("\0"))


def _ls(call: Call, options: GivenOptions) -> str | None:
    words = options.operands or ["."]
    if options.has("-d") or not any(places.is_folder(call, word) for word in words):
        entries = [(word, call.path(word) or "") for word in words if places.exists(call, word)]
    elif len(words) == 1:
        listing = places.entries(call, call.path(words[0]) or "")
        entries = [(entry.name, entry.path) for entry in listing if entry.name[0] != "." or options.has("-A", "-a")]
    else:
        return None
    entries.sort()
    if options.has("-t"):
        entries.sort(key=lambda entry: -os.lstat(entry[1]).st_mtime_ns)
    return _text(name for name, _ in entries[:: -1 if options.has("-r") else 1])


def _resolved(call: Call, options: GivenOptions) -> str | None:
    paths = [path for word in options.operands if (path := call.path(word))]
    if call.program == "readlink" and not options.flags:
        return _text(os.readlink(path) for path in paths if os.path.islink(path)) or None
    return _text(canonical(path, follow=True) for path in paths) or None


def _date(call: Call, options: GivenOptions) -> str | None:
    layout = "".join(options.operands)
    if len(layout) > MAX_LENGTH or not re.fullmatch(r"\+(?:[\w.:-]|%[FYymdH])+", layout, re.ASCII):
        return None
    return time.strftime(layout[1:]) + "\n"


def _xargs(call: Call, options: GivenOptions) -> str | None:
    text = _read(call, "-")
    if not text or not options.operands or "xargs" in options.operands:
        return None
    items = text.removesuffix("\0").split("\0") if options.has("-0") else text.split()
    return printed(call._replace(argv=[*options.operands, *items], stdin=None))


_DIGITS = " ".join(f"-{digit}" for digit in range(10))
_PROGRAMS: dict[str, tuple[str, Callable[[Call, GivenOptions], str | None]]] = {
    **dict.fromkeys(("cat", "tac", "uniq"), ("", _reordered)),
    **dict.fromkeys(("head", "tail"), (f"-n|--lines= {_DIGITS}", _one_end)),
    **dict.fromkeys(("grep", "egrep", "fgrep"), (_GREP, _grep)),
    **dict.fromkeys(("realpath", "readlink"), ("-f -e -m", _resolved)),
    "cut": ("-d= -f=", _cut),
    "date": ("", _date),
    "find": ("", lambda call, _: found_names(call)),
    "ls": ("-1 -a -A -d -t -r", _ls),
    "rg": ("-l|--files-with-matches -i -F -Z|-0|--null", _grep),
    "sed": ("-e= -E -r", _sed),
    "sort": ("-r -u", _reordered),
    "tr": ("", _tr),
    "which": ("", lambda _, options: _text(options.operands)),
    "xargs": ("-0 -r", _xargs),
}
