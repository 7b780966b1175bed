"""patch: the files that a diff names."""

import os
import re

from shellguard.analysis import places
from shellguard.analysis.call import Call, part_of
from shellguard.analysis.options import GivenOptions, read_options
from shellguard.analysis.rules.rule import rule

_OPTIONS = """-p|--strip= -i|--input= -d|--directory= -o|--output= -r|--reject-file= -R|--reverse -N|--forward
    -f|--force -t|--batch -s|--silent|--quiet -b|--backup -z|--suffix= -E|--remove-empty-files -F|--fuzz=
    -l|--ignore-whitespace -u|--unified -c|--context -n|--normal --dry-run|-C|--check --verbose --binary
    --no-backup-if-mismatch --merge=? --backup-if-mismatch --posix -Z|--set-utc -T|--set-time --reject-format=
    --follow-symlinks"""
_HEADERS = re.compile(
    r"""^[ \t]*+(?: ---\ (.+)\n[ \t]*+\+\+\+\ (.+) | \*\*\*\ (?!\d+(?:,\d+)?\ \*)(.+)\n[ \t]*+---\ (.+) | Index:\ (.+)
        | diff\ --git\ (.+) | (?:rename|copy)\ (?:from|to)\ (.+) )""",
    re.MULTILINE | re.VERBOSE,
)
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*+"')


@rule(
    "patch",
    changes={
        "patch -p1 < fix.diff": "src/app.py src/app.py.orig src/app.py.rej lib",
        "patch -b -z .old -r - -p2 -d src -i ../fix.diff": "src/app.py src/app.py.old src/new.py src/new.py.old",
        "patch a.txt fix.diff": "a.txt a.txt.orig a.txt.rej",
        "patch --dry-run -o b.txt a.txt fix.diff": "b.txt",
        "patch -o out a.txt fix.diff": "out out.rej",
    },
    reads=["patch --dry-run -p1 < fix.diff"],
    doubts=["cat fix.diff | patch -p1", "echo x > fix.diff; patch -p1 -i fix.diff"],
)
def patch(call: Call) -> None:
    options = read_options(call, _OPTIONS)
    if options.has("--help", "--version"):
        return
    for folder in options.values("-d"):
        call = call.inside(folder)
    if options.has("--dry-run"):
        # Its outputs are opened all the same.
        for word in options.values("-o", "-r"):
            if word != "-":
                places.replace(call, word)
        return
    if any(name in call.env for name in ("VERSION_CONTROL", "PATCH_VERSION_CONTROL")):
        call.doubt("VERSION_CONTROL changes what patch calls its backups")
    rejects = options.value("-r")
    if rejects and rejects != "-":
        call.write(rejects)
    source = options.value("-i") or (options.operands[1] if len(options.operands) > 1 else "-")
    text = call.input() if source == "-" else call.read(source)
    for word in options.values("-o") or options.operands[:1] or patched_files(call, text, options.value("-p")):
        if word != "-":
            _patch_file(call, options, word)
            if options.has("-E", "-R") or text is None or "/dev/null" in text:
                name_if_emptied(call, word)


def _patch_file(call: Call, options: GivenOptions, word: str) -> None:
    places.make_parents(call, word)
    places.replace(call, word)
    if not options.has("-r"):
        call.write(places.with_suffix(word, ".rej"), follow=False)
    if not options.has("-o"):
        suffix = options.value("-z") or call.env.get("SIMPLE_BACKUP_SUFFIX") or ".orig"
        call.write(places.with_suffix(word, suffix), follow=False)


def name_if_emptied(call: Call, word: str) -> None:
    if places.exists(call, word):
        places.emptied_parents(call, word)


def patched_files(call: Call, text: str | None, strip: str | None) -> list[str]:
    """The names in a diff, less `strip` leading folders, or all of them when that is None."""
    if text is None or (strip is not None and not (strip.isdecimal() and len(strip) < 9)):
        call.doubt("the patch cannot be read beforehand")
        return []
    names: dict[str, None] = {}
    for match in _HEADERS.finditer(text):
        *plain, pair, moved = (field.rstrip("\r") for field in match.groups(""))
        # `rename from` has no `a/` before the name.
        spelled = [*_git_pair(pair), *(name for field in plain if field for name in _spellings(field))]
        for name in (*spelled, *(f"a/{name}" for name in _spellings(moved)[:1] if name)):
            parts = re.split("/+", name)
            if name != "/dev/null" and (kept := "/".join(parts[-1:] if strip is None else parts[int(strip) :])):
                names[part_of(strip or "", kept)] = None
    if not names:
        call.doubt("the patch names no file")
    return list(names)


def _spellings(field: str) -> list[str]:
    """A header's name ends at a tab, or else maybe at a space."""
    if quoted := _QUOTED.match(field):
        return [_unquote(quoted[0])]
    name, tab, _ = field.partition("\t")
    return [name.rstrip()] if tab else [name.rstrip(), name.partition(" ")[0]]


def _git_pair(field: str) -> list[str]:
    """`a/x b/x`. When the two names differ, other headers give them."""
    middle = len(field) // 2
    old, new = field[:middle], field[middle + 1 :]
    if not field or old.partition("/")[2] != new.partition("/")[2]:
        return []
    return [_unquote(name) if _QUOTED.fullmatch(name) else name for name in (old, new)]


def _unquote(quoted: str) -> str:
    return os.fsdecode(os.fsencode(quoted[1:-1]).decode("unicode_escape", "replace").encode("latin-1", "replace"))
