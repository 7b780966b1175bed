"""sed: in-place editing, and the script commands that write files or run programs."""

from shellguard.analysis.call import Call, Unknown, part_of
from shellguard.analysis.options import GivenOptions, may_be_bsd, read_options
from shellguard.analysis.rules.rule import rule

_OPTIONS = """-n|--quiet|--silent --debug -e|--expression= -f|--file= --follow-symlinks -i|--in-place=? --posix
    -l|--line-length= -E|-r|--regexp-extended -s|--separate --sandbox -u|--unbuffered -z|--null-data -b|--binary"""
_BSD_OPTIONS = "-a -E -H -l -n -r -u -e= -f= -i|-I="
_SPACE = " \t\r"
# The most common script by far, such as `10,20p`.
_PRINTING = frozenset("0123456789,$p; ")


@rule(
    "sed",
    changes={
        "sed -i s/one/1/ a.txt b.txt": "a.txt b.txt",
        "sed -e s/one/1/ link --in-pl": "link",
        "sed -i --follow-symlinks s/one/1/ link": "a.txt",
        "sed -Ei.bak 's/o+/0/' a.txt": "a.txt a.txt.bak",
        "sed -ie s/one/1/ a.txt": "a.txt a.txte",
        "sed -i'docs/*.old' 1d a.txt": "a.txt docs/a.txt.old",
        "sed -n '/one/,+1{p;w out; p\n}' a.txt": "'out; p'",
        "sed 's/[/]/x/;s|o|0|gw b.txt' a.txt": "b.txt",
        "sed -e '1a\\' -e 'w text' -e '$W out' a.txt": "out",
        "echo 'w out' | sed -f - a.txt": "out",
    },
    reads=[
        "sed -n '1,2p;$=' a.txt",
        "sed 's/w x/e/g; y/we/ew/' a.txt",
        "sed ':a;N;$!ba;\\,w,Id' a.txt",
        "sed '1i w out' a.txt",
        "sed -n 'w /dev/stdout' a.txt",
    ],
    doubts=["sed '1e rm b.txt' a.txt", "sed 's/.*/rm &/e' a.txt", 'sed "$(cat x)" a.txt', "sed -f missing a.txt"],
)
def sed(call: Call) -> None:
    if bsd := _as_bsd_reads_it(call):
        _judge(call, bsd)
        # GNU's may be first on the PATH, but is never given a script that is empty or starts with a dot.
        suffix = bsd.value("-i")
        if (suffix is not None and suffix[:1] in ("", ".")) or read_options(call, _OPTIONS, lenient=True).strange:
            return
    _judge(call, read_options(call, _OPTIONS))


def _as_bsd_reads_it(call: Call) -> GivenOptions | None:
    """None where this is not BSD's sed, or that one would only fail."""
    if not may_be_bsd(call):
        return None
    options = read_options(call, _BSD_OPTIONS, permute=False, lenient=True)
    has_files = len(options.operands) > (not options.has("-e", "-f"))
    return options if not options.strange and (has_files or not options.has("-i")) else None


def _judge(call: Call, options: GivenOptions) -> None:
    files = options.operands
    pieces = [_piece(call, name, value) for name, value in options.flags if name in ("-e", "-f")]
    if not pieces:
        pieces, files = files[:1], files[1:]
    if any(isinstance(piece, Unknown) for piece in pieces):
        call.doubt("sed's script is not known until it runs")
    elif not _PRINTING.issuperset(script := "\n".join(pieces)):
        _judge_script(call, script)
    suffix = options.value("-i")
    if suffix is not None:
        for word in files:
            path = call.path(word)
            real = call.findings.leads_to(path) if path and options.has("--follow-symlinks") else word
            edit_in_place(call, real, suffix)


def edit_in_place(call: Call, word: str, suffix: str) -> None:
    """A new file takes the name, so a symlink is replaced. `*` in the backup's suffix stands for the file."""
    call.write(word, follow=False)
    if suffix:
        backup = suffix.replace("*", word) if "*" in suffix else word + suffix
        call.write(part_of(word, part_of(suffix, backup)), follow=False)


def _piece(call: Call, option: str, value: str) -> str:
    if option == "-e":
        return value
    text = call.input() if value == "-" else call.read(value)
    return Unknown(value) if text is None else text


def _judge_script(call: Call, text: str) -> None:
    script = _Script(text)
    try:
        script.read()
    except ValueError as error:
        call.doubt(str(error))
    for name in script.outputs:
        call.write(name)


class _Script:
    """Reads a script as GNU sed does. Raises ValueError where it runs a program or cannot be read."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0
        self.outputs: list[str] = []

    def read(self) -> None:
        while True:
            self._skip(_SPACE + "\n;")
            if self.at >= len(self.text):
                return
            self._address()
            if self._skip(","):
                self._address()
            self._skip(_SPACE + "!")
            self._command(self._take())

    def _command(self, letter: str) -> None:
        if letter == "s":
            delimiter = self._take()
            self._delimited(delimiter, brackets=True)
            self._delimited(delimiter, brackets=False)
            # What follows the flags, `e` or `w`, is read as a command of its own.
            self._skip("gpiImM0123456789" + _SPACE)
        elif letter == "y":
            delimiter = self._take()
            self._delimited(delimiter, brackets=False)
            self._delimited(delimiter, brackets=False)
        elif letter in "wW":
            self.outputs.append(self._until("\n").lstrip(_SPACE))
        elif letter in "aic":
            self._appended_text()
        elif letter in "#rR":
            self._until("\n")
        elif letter in ":btTv":
            self._skip(_SPACE)
            self._until(_SPACE + "\n;")
        elif letter in "qQlL":
            self._skip(_SPACE + "0123456789")
        elif letter == "e":
            raise ValueError("sed's script runs a command")
        elif letter not in "{}=dDFgGhHnNpPxz":
            raise ValueError("sed's script could not be read")

    def _address(self) -> None:
        self._skip(_SPACE)
        if self.text.startswith(("/", "\\"), self.at):
            delimiter = self._take()
            self._delimited(self._take() if delimiter == "\\" else delimiter, brackets=True)
            self._skip("IM" + _SPACE)
        else:
            self._skip("0123456789$~+" + _SPACE)

    def _delimited(self, delimiter: str, *, brackets: bool) -> None:
        while (letter := self._take()) != delimiter:
            if letter == "\\":
                self._take()
            elif letter == "[" and brackets:
                self._bracket()

    def _bracket(self) -> None:
        for optional in "^]":
            self.at += self.text.startswith(optional, self.at)
        while (letter := self._take()) != "]":
            if letter == "[" and self.text.startswith((":", ".", "="), self.at):
                end = self.text.find(self._take() + "]", self.at)
                self.at = len(self.text) if end < 0 else end + 2

    def _appended_text(self) -> None:
        while self.at < len(self.text) and (letter := self._take()) != "\n":
            self.at += letter == "\\"

    def _take(self) -> str:
        if self.at >= len(self.text):
            raise ValueError("sed's script could not be read")
        self.at += 1
        return self.text[self.at - 1]

    def _skip(self, letters: str) -> bool:
        start = self.at
        while self.at < len(self.text) and self.text[self.at] in letters:
            self.at += 1
        return self.at > start

    def _until(self, letters: str) -> str:
        start = self.at
        while self.at < len(self.text) and self.text[self.at] not in letters:
            self.at += 1
        return self.text[start : self.at]
