"""Files that a program's arguments mark as its output, for programs that stay opaque."""

from collections.abc import Iterator

from shellguard.analysis import places
from shellguard.analysis.call import Call, Unknown
from shellguard.analysis.guesses.expressions import substituted

_OUTPUT_FLAGS = """-o -out -keyout -output --out --output --outfile --out-file --output-file --log-file --logfile
    --result-file --report-file --junitxml -sOutputFile"""
_REWRITING_FLAGS = ("--write", "--fix", "--in-place", "--inplace")
# Programs that rewrite their operands, with the word that makes them do so, if one is needed.
_REWRITERS = {
    **dict.fromkeys(("black", "isort", "rustfmt", "mogrify", "optipng", "jpegoptim", "strip", "recode", "sd"), ""),
    **dict.fromkeys(("gofmt", "goimports", "shfmt", "prettier"), "-w"),
    **dict.fromkeys(("clang-format", "autopep8", "yapf"), "-i"),
    "ruff": "format",
    "json.tool": "",
}
_LAST_IS_OUTPUT = ("ffmpeg", "convert", "magick", "objcopy", "pdfunite", "pdftotext", "qpdf", "sox", "lz4")
_CMAKE_TOOLS = {"rm": "rm", "remove": "rm", "rename": "mv", "copy": "cp", "copy_if_different": "cp", "touch": "touch"}


def guess_outputs(call: Call) -> None:
    for word in _outputs(call):
        if not places.is_folder(call, word):
            call.guess(word)
    if stand_in := _stand_in(call):
        call.findings.worth_guessing = True
        if call.findings.guessing:
            call.run(stand_in)


def _outputs(call: Call) -> Iterator[str]:
    args = call.args
    output_flags = _OUTPUT_FLAGS.split()
    for word, following in zip(args, [*args[1:], ""], strict=False):
        flag, equals, value = word.partition("=")
        if flag in output_flags and not isinstance(word, Unknown):
            yield value if equals else following
        elif word.startswith(("-o/", "-o../")) and not isinstance(word, Unknown):
            yield word[2:]
        elif call.program == "ssh-keygen" and word == "-f" and {"-l", "-y", "-F", "-e", "-s", "-Y"}.isdisjoint(args):
            yield from (following, places.with_suffix(following, ".pub"))
    operands = [word for word in args if not word.startswith("-")]
    trigger = _REWRITERS.get(call.program)
    if trigger == "" or trigger in args or any(flag in args for flag in _REWRITING_FLAGS):
        yield from operands
    elif call.program in _LAST_IS_OUTPUT:
        yield from operands[1:][-1:]
    elif call.program in ("ar", "7z", "7za", "jar", "rar") and operands and set(operands[0]) & set("acdqru"):
        yield from operands[1:2]


def _stand_in(call: Call) -> list[str]:
    """A command with a rule that does the same to files."""
    match list(call.argv):
        case ["cmake", "-E", tool, *words] if tool in _CMAKE_TOOLS:
            return [_CMAKE_TOOLS[tool], *words]
        case ["cmake", "-E", "remove_directory", *words]:
            return ["rm", "-r", *words]
        case ["zipfile", "-e", archive, folder]:
            return ["unzip", archive, "-d", folder]
        case ["tarfile", "-e", archive, folder]:
            return ["tar", "-xf", archive, "-C", folder]
    return []


def guess_new_names(call: Call, operands: list[str]) -> list[str]:
    """Name what either `rename` moves, and return those files. One takes a perl script, the other two strings."""
    script, *files = operands
    names = substituted(script, files)
    if script in ("y/A-Z/a-z/", "tr/A-Z/a-z/"):
        names = [file.lower() for file in files]
    elif files and not script.startswith(("s/", "s|", "s#", "y/", "tr/", "$_")):
        new, *files = files
        names = [file.replace(script, new, 1) for file in files]
    for index, file in enumerate(files):
        if names is None or names[index] != file:
            call.guess(file, "delete", recursive=True)
            if names and not any(isinstance(word, Unknown) for word in (*operands[:2], file)):
                call.guess(names[index], "delete", recursive=True)
    return files
