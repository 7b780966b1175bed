"""zip and unzip."""

import re

from shellguard.analysis import places
from shellguard.analysis.call import Call
from shellguard.analysis.options import read_options
from shellguard.analysis.rules.archives import zip_members
from shellguard.analysis.rules.rule import rule

_ZIP = """-r|--recurse-paths -q|--quiet -v|--verbose -j|--junk-paths -m|--move -u|--update -f|--freshen -d|--delete
    -y|--symlinks -X -D -e|--encrypt -P|--password= -x|--exclude -i|--include -g|--grow -FS|--filesync -@ -l -o -T
    -0|-1|-2|-3|-4|-5|-6|-7|-8|-9 -O|--output-file= -sf|--show-files -lf|--logfile-path= -la|--log-append
    -li|--log-info"""
_UNZIP = "-d= -l -t -p -c -v -z -Z -o -n -q -j -u -f -a -b -x -P= -X -K -D -C -1"


@rule(
    "zip",
    changes={
        "zip -qr out src -x '*.pyc'": "out.zip",
        "zip -sf old.zip -lf b.txt; zip -sf -lf out old.zip": "b.txt out.log",
        "zip -d old.zip a.txt": "old.zip",
        "zip -rm out.zip docs": "docs out.zip",
    },
    reads=["zip -q - a.txt", "zip -sf old.zip"],
    doubts=["zip -s 1m out.zip a.txt", "zip -m out.zip -@", "zip -sf -qlf b.txt old.zip", "zip -T -TT ./x old.zip"],
)
def zip_files(call: Call) -> None:
    options = read_options(call, _ZIP)
    for word in options.values("-lf"):
        call.write(_with_default_suffix(word, ".log"))
    # Options of two letters hide in clusters, where they look like two of one letter.
    if any(re.match(r"-(?!lf(?:=|$))[^-]*?(?:lf|TT)", word) for word in call.args):
        call.doubt("zip may write a log or run another program")
    if not options.operands or options.has("-sf"):
        return
    archive, *sources = options.operands
    archive = options.value("-O") or archive
    if archive != "-":
        places.replace(call, _with_default_suffix(archive, ".zip"))
    if options.has("-m"):
        if options.has("-@") or not sources or not all(places.exists(call, word) for word in sources):
            call.doubt("which files zip -m removes is not known until it runs")
        for word in sources:
            call.delete(word, recursive=True)


def _with_default_suffix(word: str, suffix: str) -> str:
    return word if "." in places.base_name(word) else places.with_suffix(word, suffix)


@rule(
    "unzip",
    changes={
        "unzip -oq old.zip": "a.txt docs docs/guide.md",
        "unzip -oq old.zip a.txt -l": "a.txt docs docs/guide.md",
        "unzip old -d out": "out",
        "unzip -oj old.zip -d ~": "../a.txt ../guide.md",
    },
    reads=["unzip -l old.zip", "unzip -p old.zip a.txt"],
    doubts=["unzip '*.zip'", "unzip -L old.zip"],
)
def unzip(call: Call) -> None:
    options = read_options(call, _UNZIP)
    # After the archive, `-l` is the name of a member.
    leading = read_options(call, _UNZIP, permute=False, lenient=True)
    if not options.operands or leading.has("-l", "-t", "-p", "-c", "-v", "-z", "-Z"):
        return
    archive = options.operands[0]
    folder = options.value("-d") or "."
    inner = call.inside(folder)
    path = call.path(archive if places.exists(call, archive) else places.with_suffix(archive, ".zip"))
    names = zip_members(inner, path) if path else None
    if names is None:
        places.unseen_in(call, folder, "what the archive holds could not be listed beforehand")
    elif options.has("-j"):
        places.unpack(call, folder, [places.base_name(name) for name in names if not name.endswith("/")])
    else:
        places.unpack(call, folder, ["/".join(part for part in name.split("/") if part != "..") for name in names])
