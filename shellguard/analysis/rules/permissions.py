"""Programs that change a file's mode, owner or attributes, and never its content."""

from shellguard.analysis.call import Call
from shellguard.analysis.options import GivenOptions, read_options
from shellguard.analysis.rules.rule import rule

_SHARED = """-c|--changes -f|--silent|--quiet -v|--verbose --no-preserve-root --preserve-root --reference=
    -R|--recursive -h|--no-dereference --dereference -H -L -P"""
_SETFACL = """-m|--modify= -M|--modify-file= -x|--remove= -X|--remove-file= -b|--remove-all -k|--remove-default --set=
    --set-file= --mask -n|--no-mask -d|--default -R|--recursive -L|--logical -P|--physical"""


def _change(call: Call, options: GivenOptions, words: list[str], *, follow: bool) -> None:
    recursive = options.has("-R")
    if recursive and options.has("-L"):
        call.doubt(f"{call.program} -L follows symlinks to anywhere")
    for word in words:
        call.metadata(word, recursive=recursive, follow=follow)


@rule(
    "chmod",
    changes={
        "chmod 600 a.txt link": "a.txt",
        "chmod -R go-rwx src shortcut": "src ../outside",
        "chmod -w,o-r a.txt": "a.txt",
        "chmod --reference=src a.txt": "a.txt",
    },
    reads=["chmod --help"],
)
def change_mode(call: Call) -> None:
    # A mode such as `-x` looks like an option.
    modes = {word for word in call.args if len(word) > 1 and word[0] == "-" and word[1] in "rwxXstugoa01234567"}
    options = read_options(call, _SHARED, [word for word in call.args if word not in modes])
    words = options.operands if modes or options.has("--reference") else options.operands[1:]
    _change(call, options, words, follow=not options.has("-h"))


@rule(
    "chown chgrp",
    changes={"chown : link": "a.txt", "chown -h : link": "link", "chown -R : src shortcut": "src shortcut"},
    reads=["chgrp --help"],
    doubts=["chown -RL nobody src"],
)
def change_owner(call: Call) -> None:
    options = read_options(call, f"{_SHARED} --from=")
    words = options.operands if options.has("--reference") else options.operands[1:]
    _change(call, options, words, follow=options.has("-H", "-L") if options.has("-R") else not options.has("-h"))


@rule(
    "setfattr setfacl",
    changes={"setfattr -n user.tag -v red a.txt": "a.txt", "setfacl -Rm o::- src": "src"},
    reads=["setfattr --version"],
    doubts=["setfacl --restore=list"],
)
def change_attributes(call: Call) -> None:
    known = _SETFACL if call.program == "setfacl" else "-n|--name= -v|--value= -x|--remove= -h|--no-dereference"
    options = read_options(call, known)
    _change(call, options, options.operands, follow=not options.has("-h"))
