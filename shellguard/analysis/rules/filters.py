"""Text tools that write to a second operand, in place, or to files that they number."""

import os

from shellguard.analysis import places
from shellguard.analysis.call import Call
from shellguard.analysis.options import doubt_strange, read_options
from shellguard.analysis.rules.rule import rule

_SECOND_OPERAND = {
    "uniq": """-c|--count -d|--repeated -D --all-repeated=? -f|--skip-fields= --group=? -i|--ignore-case -u|--unique
        -s|--skip-chars= -z|--zero-terminated -w|--check-chars=""",
    "xxd": """-a|-autoskip -b|-bits -C -E -e -i|-include -p|-ps|-plain -r|-revert -d -u -c|-cols= -g|-groupsize=
        -l|-len= -n|-name= -o= -s|-seek= -R=""",
}
_SPLIT = """-a|--suffix-length= --additional-suffix= -b|--bytes= -C|--line-bytes= -d --numeric-suffixes=? -x
    --hex-suffixes=? -e|--elide-empty-files -l|--lines= -n|--number= -t|--separator= -u|--unbuffered --verbose -p=
    -0|-1|-2|-3|-4|-5|-6|-7|-8|-9"""
_CSPLIT = "-b|--suffix-format= -f|--prefix= -k|--keep-files --suppress-matched -n|--digits= -s|-q|--quiet|--silent -z"
_DOS2UNIX = """-k|--keepdate -q|--quiet -f|--force -s|--safe -v|--verbose -o|--oldfile -n|--newfile -b|--keep-bom
    -r|--remove-bom -m|--add-bom -F|--follow-symlink -i|--info=? -c|--convmode= -ascii -iso"""
_YQ = """-c -C -e -j -M -n -N -P -r -S -y -Y --arg --argjson --colors --no-colors --compact-output --exit-status
    --indent --input-format --output-format --null-input --no-doc --prettyPrint --raw-output --unwrapScalar
    --yaml-output"""


@rule(
    "uniq xxd",
    changes={"uniq a.txt b.txt": "b.txt", "uniq -f 1 - link < b.txt": "a.txt", "xxd -c 8 a.txt b.txt": "b.txt"},
    reads=["uniq -c -w 2 a.txt", "uniq a.txt -", "xxd -l 4 a.txt"],
    doubts=["uniq $(ls)"],
)
def second_operand(call: Call) -> None:
    for word in read_options(call, _SECOND_OPERAND[call.program]).operands[1:]:
        if word != "-":
            call.write(word)


@rule("split csplit", doubts=["split -l 1 a.txt part.", "csplit a.txt 2"], reads=["split --help"])
def split(call: Call) -> None:
    options = read_options(call, _SPLIT if call.program == "split" else _CSPLIT)
    if options.has("--help", "--version"):
        return
    if call.program == "csplit":
        prefix = options.value("-f") or "xx"
    else:
        prefix = options.operands[1] if len(options.operands) > 1 else "x"
    reason = f"how many files {call.program} writes is not known until it runs"
    path = call.path(prefix)
    if path is None:
        call.doubt(reason)
        return
    # The snapshot finds the new pieces. Old ones are named, since they may be too large for it.
    folder, start = os.path.split(path)
    places.unseen_in(call, folder, reason)
    for entry in places.entries(call, folder):
        counter = entry.name.removeprefix(start).removesuffix(options.value("--additional-suffix") or "")
        if entry.name.startswith(start) and counter.isalnum() and entry.is_file():
            call.write(entry.path)


@rule(
    "dos2unix unix2dos mac2unix",
    changes={"dos2unix a.txt b.txt": "a.txt b.txt", "unix2dos -n a.txt out": "out"},
    reads=["dos2unix -i a.txt"],
)
def convert_line_ends(call: Call) -> None:
    options = read_options(call, _DOS2UNIX)
    if not options.has("-i"):
        for word in options.operands[1::2] if options.has("-n") and not options.has("-o") else options.operands:
            places.replace(call, word)


@rule(
    "yq",
    changes={"yq -i . a.txt || yq -iy . a.txt": "a.txt"},
    reads=["yq -o json .a a.txt"],
    doubts=["yq -s .name a.txt"],
)
def yq(call: Call) -> None:
    options = read_options(call, "-i|--inplace|--in-place -s|--split-exp --split-exp-file -o= -p= -I=", lenient=True)
    doubt_strange(call, options, _YQ.split())
    if options.has("-s", "--split-exp-file"):
        call.doubt("yq may split its output into files")
    if options.has("-i"):
        for word in options.operands:
            if places.exists(call, word) and not places.is_folder(call, word):
                places.replace(call, word)
        if options.operands:
            places.replace(call, options.operands[-1])


@rule(
    "ed ex vi vim nvim nano",
    doubts=["ed -s a.txt", "vim -c wq ../outside/thesis.txt"],
    reads=["vim --version"],
)
def editor(call: Call) -> None:
    if list(call.args) == ["--version"]:
        return
    for word in read_options(call, "-c= --cmd= -u= -S= -i= -T=", lenient=True).operands:
        if word != "-" and not word.startswith("+") and not places.is_folder(call, word):
            call.write(word)
    call.doubt(f"{call.program} may change any file")
