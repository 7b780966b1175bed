"""Programs that remove files."""

from shellguard.analysis.call import Call
from shellguard.analysis.options import read_options
from shellguard.analysis.places import base_name, emptied_parents
from shellguard.analysis.rules.rule import rule
from shellguard.model.phrases.reading import SHREDDED_COPY

_RM = """-f|--force -i -I --interactive=? -r|-R|--recursive -d|--dir -v|--verbose --one-file-system|-x
    --no-preserve-root --preserve-root=? -P"""
_SHRED = "-f|--force -n|--iterations= --random-source= -s|--size= -u --remove=? -v|--verbose -x|--exact -z|--zero"


@rule(
    "rm unlink",
    changes={
        "rm a.txt missing": "a.txt missing",
        "rm src --rec -f": "src",
        "rm -- -f b.txt": "-f b.txt",
        "rm -r shortcut": "shortcut",
        "rm -rf shortcut/": "../outside",
        "rm shortcut/../project/a.txt": "a.txt",
        "unlink link": "link",
    },
    reads=["rm --help", "rm -rf . ''"],
    doubts=["rm --frobnicate a.txt", "rm $(cat list)", "./rm a.txt"],
)
def remove(call: Call) -> None:
    options = read_options(call, _RM)
    recursive = options.has("-r") or bool(options.strange)
    for word in options.operands:
        # rm refuses these two.
        if base_name(word) not in (".", ".."):
            # BSD's -P overwrites the file first.
            call.delete(word, recursive=recursive, unlinks=not options.has("-P"))


@rule(
    "rmdir",
    changes={"rmdir empty/deep/": "empty/deep", "rmdir -p empty/deep": "empty empty/deep"},
    reads=["rmdir --version"],
)
def remove_folder(call: Call) -> None:
    options = read_options(call, "-p|--parents -v|--verbose --ignore-fail-on-non-empty")
    for word in options.operands:
        call.delete(word)
        if options.has("-p"):
            emptied_parents(call, word)


@rule(
    "shred",
    changes={"shred -n 1 a.txt": "a.txt", "shred -zu link": "a.txt link"},
    reads=["shred --help"],
    effects={"shred /dev/sdz": "system!"},
)
def shred(call: Call) -> None:
    options = read_options(call, _SHRED)
    for word in options.operands:
        if word == "-":
            continue
        call.write(word)
        if options.has("-u", "--remove"):
            call.delete(word)
        if not word.startswith("/dev/") and not call.findings.remote:
            import shlex

            call.warn(SHREDDED_COPY(path=word, quoted=shlex.quote(word)))


@rule("rimraf trash trash-put", doubts=["rimraf src", "trash a.txt"], effects={"trash a.txt": ""})
def discard(call: Call) -> None:
    for word in read_options(call, "", lenient=True).operands:
        call.delete(word, recursive=True)
    call.doubt(f"{call.program} may change more than the paths that it is given")
