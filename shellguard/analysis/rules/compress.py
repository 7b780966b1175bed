"""gzip and its kin, which replace a file with a compressed one, or the reverse."""

from shellguard.analysis import places
from shellguard.analysis.call import Call, part_of
from shellguard.analysis.options import GivenOptions, read_options
from shellguard.analysis.rules.rule import rule

_SHARED = """-c|--stdout|--to-stdout -d|--decompress|--uncompress -f|--force -k|--keep -q|--quiet -h -V -L
    -t|--test -l|--list -v|--verbose --fast --best -0|-1|-2|-3|-4|-5|-6|-7|-8|-9"""
_GZIP = "-n|--no-name -N|--name -r|--recursive -S|--suffix= --rsyncable --synchronous -p|--processes="
_XZ = "-z|--compress -e|--extreme -T|--threads= -S|--suffix= -C|--check= -M|--memlimit="
_ZSTD = "-z|--compress -o= --rm -r -T|--threads= --ultra --long=? --no-progress --rsyncable -D= --adapt=?"
# Each program's own options, and its suffixes: the first is the one that it adds.
_FAMILIES = {
    "gzip": (_GZIP, ".gz .z -gz -z _z .tgz .taz"),
    "pigz": (_GZIP, ".gz .z .zz .zip -gz -z _z .tgz"),
    "bzip2": ("-z|--compress -s|--small", ".bz2 .bz .tbz2 .tbz"),
    "xz": (_XZ, ".xz .lzma .lz .txz .tlz"),
    "lzma": (_XZ, ".lzma .tlz"),
    "zstd": (_ZSTD, ".zst .zstd .gz .xz .lzma .lz4 .tzst .tgz .txz .tlz4"),
    "compress": ("-b= -r", ".Z"),
}


@rule(
    "gzip gunzip pigz unpigz bzip2 bunzip2 xz unxz lzma unlzma zstd unzstd compress uncompress",
    changes={
        "gzip -9 a.txt": "a.txt a.txt.gz",
        "gzip -kS .z a.txt": "a.txt.z",
        "gzip -r docs": "docs",
        "gunzip c.txt.gz": "c.txt c.txt.gz",
        "gzip -d c.txt": "c.txt c.txt.gz",
        "gunzip -f old.tgz": "old.tar old.tgz",
        "bzip2 a.txt && bunzip2 a.txt.bz2": "a.txt a.txt.bz2",
        "xz -T0 a.txt": "a.txt a.txt.xz",
        "xz -t -z a.txt": "a.txt a.txt.xz",
        "bzip2 -tz a.txt": "a.txt a.txt.bz2",
        "xz -d -z a.txt": "a.txt a.txt.xz",
        "zstd -19 a.txt": "a.txt.zst",
        "zstd --rm -fo b.txt a.txt": "a.txt b.txt",
    },
    reads=["gzip -c a.txt", "gunzip -t c.txt.gz", "gzip -l c.txt.gz", "xz < a.txt", "gzip -dt c.txt.gz"],
    doubts=["gunzip -N c.txt.gz", "pigz -dz c.zz", "XZ_OPT=-d xz a.txt"],
)
def compress(call: Call) -> None:
    family = call.program.replace("un", "", 1)
    own, suffixes = _FAMILIES[family]
    options = read_options(call, f"{_SHARED} {own}")
    # The last mode wins.
    usual = "-z" if family == call.program else "-d"
    mode = [usual, *(flag for flag, _ in options.flags if flag in ("-z", "-d", "-t", "-l"))][-1]
    if (mode in ("-t", "-l") or (options.has("-c") and not options.has("--rm"))) and not options.has("-o"):
        return
    expands = mode == "-d"
    known = [*options.values("-S"), *suffixes.split()]
    removes = options.has("--rm") if family == "zstd" else not options.has("-k")
    if output := options.value("-o"):
        places.replace(call, output)
    for word in options.operands:
        if word == "-":
            continue
        if options.has("-r") and places.is_folder(call, word):
            places.all_of(call, word, f"{call.program} works through all of {word[:80]}")
            continue
        source, result = (
            _expansion(call, options, word, known) if expands else (word, places.with_suffix(word, known[0]))
        )
        if removes:
            call.delete(source)
        if not output:
            call.write(result, follow=False)


def _expansion(call: Call, options: GivenOptions, word: str, suffixes: list[str]) -> tuple[str, str]:
    """The compressed file, and the one that comes out of it."""
    if options.has("-N"):
        call.inside(places.join(word, "..")).doubt(f"{call.program} -N takes the name from inside the file")
    for suffix in suffixes:
        if suffix and word.lower().endswith(suffix.lower()):
            return word, part_of(word, word[: -len(suffix)] + (".tar" if suffix.startswith(".t") else ""))
    if "bz" in call.program or call.program == "bunzip2":
        return word, places.with_suffix(word, ".out")
    candidates = [places.with_suffix(word, suffix) for suffix in suffixes]
    return next((name for name in candidates if places.exists(call, name)), candidates[0]), word
