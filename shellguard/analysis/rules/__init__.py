"""What programs do to files: one module per tool family, imported when one of its programs is met."""

import os
from collections.abc import Sequence

from shellguard.analysis import options
from shellguard.analysis.call import Call, Unknown
from shellguard.analysis.rules.rule import RULES, Rule

ALWAYS_READ_ONLY = """
    [ apropos b2sum base32 basename basenc bc bzcat bzgrep cal cat cksum clear cmp col colrm column comm cut df
    diff dig dir dirname du echo egrep expand expr factor false fgrep findmnt finger fmt fold free getconf getent
    getfacl getfattr grep groups hd head hexdump host id join jq last locale locate logname look ls lsattr lsb_release
    lsblk lscpu lsmod lsof lspci lsusb md5 md5sum more ncal netstat nl nm nproc nslookup numfmt objdump od paste pgrep
    pidof ping pr printenv printf ps pstree pwd readelf readlink realpath rev seq sha1sum sha224sum sha256sum sha384sum
    sha512sum shasum size sleep stat strings sum sw_vers sync tac tail test top tput tr traceroute true tsort tty uname
    unexpand uptime users uuidgen vdir vmstat w wc whatis whereis which who whoami whois xzcat xzgrep yes zcat zcmp
    zdiff zegrep zfgrep zgrep zipinfo
"""
# Which module judges which programs.
INDEX = {
    "awk": "awk gawk mawk nawk",
    "compress": "gzip gunzip pigz unpigz bzip2 bunzip2 xz unxz lzma unlzma zstd unzstd compress uncompress",
    "copy": "cp mv ln link install",
    "create": "mkdir touch tee sponge truncate fallocate mkfifo dd mkfs mke2fs mkswap wipefs blkdiscard mktemp",
    "download": "curl wget http https xh xhs",
    "filters": "uniq xxd split csplit dos2unix unix2dos mac2unix yq ed ex vi vim nvim nano",
    "find": "find",
    "git": "git",
    "diffs": "patch",
    "perl": "perl ruby",
    "permissions": "chmod chown chgrp setfattr setfacl",
    "readers": f"""{ALWAYS_READ_ONLY} rg ag ack fd fdfind tree file less bat man base64 iconv shuf sort sdiff diff3 ss
        pv cloc date hostname node gcc g++ cc clang rustc java javac make cmake""",
    "remove": "rm unlink rmdir shred rimraf trash trash-put",
    "rename": "rename prename file-rename perl-rename",
    "rsync": "rsync",
    "runners": """npx bunx pnpx uvx npm pnpm yarn bun uv pipx poetry pipenv pdm hatch conda mamba micromamba bundle
        dotenv cross-env xvfb-run python pypy php""",
    "sed": "sed",
    "shellguard": "shellguard",
    "sqlite_shell": "sqlite3",
    "tar": "tar bsdtar",
    "wrappers": """nice timeout stdbuf ionice chrt taskset setsid nohup busybox caffeinate chronic unbuffer time strace
        prlimit faketime arch script env sudo doas sudoedit su runuser flock watch""",
    "xargs": "xargs parallel",
    "zips": "zip unzip",
}
_MODULES = {program: module for module, programs in INDEX.items() for program in programs.split()}
# Beside BSD's tools, GNU's have a `g` before their names. Not every such name is one of them: see `ghost` and `gw`.
_GNU_TOOLS = """base64 basename cat chgrp chmod chown comm cp csplit cut date dd df dirname echo egrep env expr fgrep
    find grep head install join ln ls make md5sum mkdir mkfifo mktemp mv nice nl nohup nproc numfmt od paste patch
    printf readlink realpath rm rmdir sed seq sha1sum sha256sum sha512sum shred shuf sleep sort split stat stdbuf tac
    tail tar tee time timeout touch tr truncate uniq unlink wc xargs zcat"""
_SYSTEM_FOLDERS = ("/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin")


def apply(call: Call) -> None:
    """Record in `call.findings` what the program may do. Shell builtins and shells are the interpreter's."""
    word = call.argv[0]
    if isinstance(word, Unknown):
        call.findings.worth_guessing = True
        call.doubt(f"the program {word[:80]} is not known until the command runs")
        return
    if _apply_declared(call):
        return
    if options.BSD and call.program.startswith("g") and call.program[1:] in _GNU_TOOLS.split():
        call = call._replace(argv=[call.program[1:], *call.args], is_gnu=True)
    if found := find_rule(call.program):
        found.judge(call)
    elif not ask_effects(call):
        return
    if "/" in word and os.path.dirname(word) not in _SYSTEM_FOLDERS:
        call.doubt(f"{word[:80]} may not be the usual {call.program}")


def ask_effects(call: Call) -> bool:
    """Hand the call to the rules for effects. If they do not know it either, it is a doubt."""
    from shellguard.analysis.effects import judge

    known = judge(call)
    if not known:
        from shellguard.analysis.guesses.arguments import guess_outputs

        call.doubt(f"{call.argv[0][:80]} may change any file")
        guess_outputs(call)
    return known


def find_rule(program: str) -> Rule | None:
    if program.startswith(("python", "pypy", "mkfs.")):
        program = "mkfs" if program.startswith("mkfs.") else program.rstrip("0123456789.")
    if program not in _MODULES:
        return None
    if program not in RULES:
        __import__(f"{__name__}.{_MODULES[program]}")
    return RULES[program]


def _apply_declared(call: Call) -> bool:
    """Follow the user's settings. True when they settle what the command does to files."""
    declared = call.findings.declared
    for pattern, kind in declared.effects:
        if _starts_with(call, pattern.split()):
            call.effect(kind, f"{pattern} is listed as an effect in your settings")
    for pattern in declared.wrappers:
        if _starts_with(call, words := pattern.split()):
            call.run(call.argv[len(words) :])
            return True
    return any(_starts_with(call, pattern.split()) for pattern in declared.read_only)


def _starts_with(call: Call, pattern: Sequence[str]) -> bool:
    if not pattern or len(pattern) > len(call.argv) or pattern[0] not in (call.argv[0], call.program):
        return False
    pairs = zip(pattern[1:], call.args, strict=False)
    return all(wanted in ("*", word) and type(word) is not Unknown for wanted, word in pairs)
