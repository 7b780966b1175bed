"""Programs that change no file, and the options by which some of them can."""

from shellguard.analysis.call import Call, could_be_flag
from shellguard.analysis.guesses.arguments import guess_outputs
from shellguard.analysis.options import Options, read_options
from shellguard.analysis.rules import ALWAYS_READ_ONLY
from shellguard.analysis.rules.rule import rule

# For each program: its options that take a value, those that name an output file, and those that may do anything.
_NEARLY_READ_ONLY = {
    "rg": ("-e= -f= -g= -t= -T= -r= -m= -A= -B= -C= -M= -E= -j= -d=", "", "--pre --hostname-bin"),
    "ag": ("", "", "--pager"),
    "ack": ("", "", "--pager --output --ackrc"),
    "fd": ("-e= -t= -d= -E= -c= -j= -S= -o=", "", "-x -X --exec --exec-batch"),
    "tree": ("", "", "-o -R"),
    "file": ("-m= -f= -F= -e= -P=", "", "-C --compile"),
    "less": ("-p= -P= -x=", "-o -O --log-file --LOG-FILE", ""),
    "bat": ("-l= -r= -H= -m=", "", "--pager --generate-config-file"),
    "man": ("", "", "-P -H -C -c --pager --html --config-file --catman"),
    "base64": ("-w= -b=", "-o --output", ""),
    "iconv": ("-f= -t=", "-o --output", ""),
    "shuf": ("-i= -n=", "-o --output", ""),
    "sort": ("-k= -t= -S= -T=", "-o --output", "--compress-program"),
    "sdiff": ("-w= -I=", "-o --output", "--diff-program"),
    "diff3": ("-L=", "", "--diff-program"),
    "ss": ("-f= -A= -F=", "-D --diag", "-K --kill"),
    "pv": ("-s= -L= -N= -i= -F=", "-o -P --output --pidfile", "-U --store-and-forward"),
    "cloc": ("", "--out --report-file", "--strip-comments --sql --extract-with --ignored --found --counted"),
}
_NEARLY_READ_ONLY["fdfind"] = _NEARLY_READ_ONLY["fd"]


@rule(
    ALWAYS_READ_ONLY,
    reads=["cat a.txt | grep -c x | wc -l", "ls -laR $(pwd)", "diff -ru src new", "nl -ba a.txt | tail -n 1"],
    changes={"cat a.txt > b.txt": "b.txt"},
    doubts=["./cat a.txt"],
)
def only_reads(call: Call) -> None:
    """No option or operand makes these change a file."""


@rule(
    "rg ag ack fd fdfind tree file less bat man base64 iconv shuf sort sdiff diff3 ss pv cloc",
    changes={
        "sort -ro b.txt a.txt": "b.txt",
        "sort a.txt --out link": "a.txt",
        "shuf --output=b.txt a.txt": "b.txt",
        "iconv -f utf8 -t ascii -ob.txt a.txt": "b.txt",
    },
    reads=["sort -t o -k2,2 a.txt", "rg -e --pre src", "file a.txt", "base64 a.txt", "tree -L 2"],
    doubts=["rg --pre ./x y", "fd -Hx rm", "sort --compress-prog=./x a.txt", "sort $(cat list)", "file -C -m x"],
)
def reads_unless_told(call: Call) -> None:
    values, outputs, risky = (text.split() for text in _NEARLY_READ_ONLY[call.program])
    # getopt takes any unambiguous start of a long option.
    shortened = [name[:end] for name in outputs if name.startswith("--") for end in range(3, len(name))]
    options = read_options(call, " ".join([*values, *(f"{name}=" for name in outputs + shortened)]), lenient=True)
    for word in options.values(*outputs, *shortened):
        if word != "-":
            call.write(word)
    doubt_unknown_words(call, options)
    for flag, _ in options.flags:
        if any(flag == name or (flag.startswith("--") and name.startswith(flag)) for name in risky):
            call.doubt(f"{call.program} {flag} may change files")
    if call.program == "tree" and "-o" in call.args[:-1]:
        call.write(call.args[call.args.index("-o") + 1])
    if call.program == "less" and any(word.startswith("+") and set(word) & set("!|s") for word in options.operands):
        call.doubt("less is given commands to run")


def doubt_unknown_words(call: Call, options: Options) -> None:
    """After lenient reading: an unknown word may be the very option that matters."""
    for word in filter(could_be_flag, options.strange):
        call.doubt(f"{word[:80]} is not known until {call.program} runs")


@rule(
    "date",
    reads=["date +%s", "date -d yesterday -Iseconds"],
    effects={"sudo date -s '2030-01-01'": "system", "date 010100002030": "system", "date -u": ""},
)
def date(call: Call) -> None:
    known = "-d|--date= -f|--file= -r|--reference= -s|--set= -I=? -v= -j"
    options = read_options(call, known, lenient=True)
    sets = any(word[:1].isdigit() for word in options.operands) and not options.has("-j", "-d")
    if sets or options.has("-s"):
        call.effect("system", "date sets the clock")


@rule("hostname", reads=["hostname", "hostname -s"], effects={"sudo hostname web1": "system"})
def hostname(call: Call) -> None:
    options = read_options(call, "-F|--file= -b|--boot", lenient=True)
    if options.operands or options.has("-F", "-b"):
        call.effect("system", "hostname renames this machine")


@rule(
    "node gcc g++ cc clang rustc java javac make cmake",
    reads=["make --version"],
    doubts=["make clean", "node build.js", "gcc -o tool tool.c"],
    effects={"node ace migration:fresh": "database!", "node ace list": ""},
)
def toolchain(call: Call) -> None:
    if list(call.args) in (["--version"], ["-version"] if "java" in call.program else ["-v"]):
        return
    call.doubt(f"{call.program} may change any file")
    guess_outputs(call)
    if call.program == "make" and (folder := read_options(call, "-C|--directory=", lenient=True).value("-C")):
        call.inside(folder).doubt("make may change any file")
    if call.program == "node" and list(call.args[:1]) in (["ace"], ["ace.js"]):
        call.run(["ace", *call.args[1:]])
    if call.program in ("gcc", "g++", "cc", "clang", "rustc") and "-o" in call.args[:-1]:
        call.write(call.args[call.args.index("-o") + 1])
