"""Programs that change no file, and the options by which some of them can."""

from shellguard.analysis.call import Call
from shellguard.analysis.guesses.arguments import guess_outputs
from shellguard.analysis.options import doubt_strange, read_options
from shellguard.analysis.rules import ALWAYS_READ_ONLY
from shellguard.analysis.rules.rule import rule

_GREP_LIKE = """-A= -B= -C=? -m= -c -h -H -i -l -L -n -o -s -S -v -w --after-context --before-context --context --count
    --color --column --heading --ignore-case --smart-case --case-sensitive --invert-match --word-regexp --max-count
    --files-with-matches --files-without-match --only-matching --no-filename --with-filename --hidden --follow"""
# For each program: the options with which it changes nothing, and those that name an output file.
_NEARLY_READ_ONLY = {
    "rg": (
        f"""{_GREP_LIKE} -e|--regexp= -f|--file= -g|--glob|--iglob= -t|--type= -T|--type-not= -r|--replace= -M= -E= -j=
        -d= -a -b -F -I -N -p -P -q -u -U -V -x -z -0 -. --files --fixed-strings --line-number --line-regexp --json
        --multiline --multiline-dotall --pcre2 --engine --text --binary --max-columns --max-columns-preview --max-depth
        --max-filesize --sort --sortr --stats --trim --vimgrep --null --null-data --pretty --quiet --count-matches
        --type-add --type-list --unrestricted --threads --encoding --crlf --passthru --byte-offset --ignore-file
        --colors --search-zip --one-file-system --glob-case-insensitive --path-separator --context-separator
        --no-heading --no-line-number --no-messages --no-config --no-ignore --no-ignore-vcs --no-ignore-dot
        --no-ignore-parent""",
        "",
    ),
    "ag": (f"{_GREP_LIKE} -g= -G= -a -f -Q -r -t -u -U -0 --literal --ignore --depth --nocolor --nogroup --stats", ""),
    "ack": (f"{_GREP_LIKE} -g= -t= -a -f -k -Q -r -R --type --literal --ignore-dir --nocolor --nogroup --print0", ""),
    "fd": (
        """-e|--extension= -t|--type= -d|--max-depth= -E|--exclude= -c|--color= -j= -S|--size= -o= -a -F -g -H -i -I -l
        -L -p -s -u -0 -1 --hidden --no-ignore --unrestricted --glob --fixed-strings --full-path --absolute-path
        --follow --ignore-case --case-sensitive --print0 --min-depth --max-results --changed-within --changed-before""",
        "",
    ),
    "tree": (
        """-L -I -P -H -T -a -A -c -C -d -D -f -F -g -h -i -J -l -n -N -p -q -Q -r -s -S -t -u -U -v -x -X --du --si
        --prune --dirsfirst --noreport --charset --filelimit --gitignore --matchdirs --ignore-case --sort --timefmt
        --inodes""",
        "",
    ),
    "file": (
        """-m= -f= -F= -e= -P= -b -h -i -I -k -L -n -N -p -r -s -z -0 --brief --mime --mime-type --mime-encoding
        --dereference --extension --print0""",
        "",
    ),
    "less": (
        "-p= -P= -x= -e -E -f -F -i -I -K -m -M -n -N -r -R -s -S -X --chop-long-lines --RAW-CONTROL-CHARS",
        "-o -O --log-file --LOG-FILE",
    ),
    "bat": (
        """-l|--language= -r|--line-range= -H= -m= -A -n -p -P --plain --number --style --color --theme --paging --wrap
        --show-all --decorations""",
        "",
    ),
    "man": ("-M= -S= -s= -a -f -k -K -l -w --all --apropos --whatis --where --path --local-file", ""),
    "base64": ("-w|--wrap= -b= -d -D -i --decode --ignore-garbage", "-o --output"),
    "iconv": ("-f|--from-code= -t|--to-code= -c -l -s --list --silent --verbose", "-o --output"),
    "shuf": ("-i|--input-range= -n|--head-count= -e -r -z --echo --repeat --random-source", "-o --output"),
    "sort": (
        """-k|--key= -t|--field-separator= -S|--buffer-size= -T|--temporary-directory= -b -c -C -d -f -g -h -i -m -M -n
        -r -R -s -u -V -z --check --debug --dictionary-order --files0-from --general-numeric-sort --human-numeric-sort
        --ignore-case --ignore-leading-blanks --merge --month-sort --numeric-sort --parallel --random-sort
        --random-source --reverse --sort --stable --unique --version-sort --zero-terminated""",
        "-o --output",
    ),
    "sdiff": ("-w|--width= -I= -a -b -B -d -E -H -i -l -s -t -W -Z --suppress-common-lines", "-o --output"),
    "diff3": ("-L|--label= -a -A -e -E -i -m -T -x -X -3 --merge --text --show-all", ""),
    "ss": (
        "-f= -A= -F= -a -e -H -i -l -m -n -o -p -r -s -t -u -w -x -4 -6 --tcp --udp --listening --numeric",
        "-D --diag",
    ),
    "pv": (
        "-s= -L= -N= -i= -F= -B= -a -b -c -e -f -l -n -p -q -r -t -W --quiet --size --rate-limit",
        "-o -P --output --pidfile",
    ),
    "cloc": (
        "--by-file --csv --json --md --yaml --quiet --exclude-dir --exclude-ext --exclude-lang --include-lang",
        "--out --report-file",
    ),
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
    doubts=[
        "rg --pre ./x y",
        "fd -Hx rm",
        "sort --compress-prog=./x a.txt",
        "sort $(cat list)",
        "file -C -m x",
        "sort --frobnicate a.txt",
        "rg --frobnicate x",
    ],
)
def reads_unless_told(call: Call) -> None:
    harmless, outputs = (text.split() for text in _NEARLY_READ_ONLY[call.program])
    # getopt takes any unambiguous start of a long option.
    shortened = [name[:end] for name in outputs if name.startswith("--") for end in range(3, len(name))]
    options = read_options(call, " ".join([*harmless, *(f"{name}=" for name in outputs + shortened)]), lenient=True)
    for word in options.values(*outputs, *shortened):
        if word != "-":
            call.write(word)
    doubt_strange(call, options)
    if call.program == "tree" and "-o" in call.args[:-1]:
        call.write(call.args[call.args.index("-o") + 1])
    if call.program == "less" and any(word.startswith("+") and set(word) & set("!|s") for word in options.operands):
        call.doubt("less is given commands to run")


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
