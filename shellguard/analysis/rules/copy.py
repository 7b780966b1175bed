"""cp, mv, ln and install: programs that put sources at a destination."""

import os
from collections.abc import Iterator

from shellguard.analysis import places
from shellguard.analysis.call import Call, Unknown
from shellguard.analysis.findings import canonical
from shellguard.analysis.options import GivenOptions, may_be_bsd, read_options
from shellguard.analysis.places import base_name, is_folder, join, with_suffix
from shellguard.analysis.rules.rule import rule
from shellguard.analysis.spelling import Speller
from shellguard.model.plan import Target

_SHARED = "-b --backup=? -S|--suffix= -t|--target-directory= -T|--no-target-directory -v|--verbose --debug"
_CLOBBER = "-f|--force -i|--interactive -n|--no-clobber -u --update=? --strip-trailing-slashes -Z --context=?"
_CP = f"""{_SHARED} {_CLOBBER} -a|--archive --attributes-only --copy-contents -d -H -l|--link -L|--dereference
    -P|--no-dereference -p --preserve=? --no-preserve= --parents -r|-R|--recursive --reflink=? --remove-destination
    --sparse= -s|--symbolic-link -x|--one-file-system --keep-directory-symlink -c -X"""
_MV = f"{_SHARED} {_CLOBBER} --no-copy --exchange -h"
_LN = f"""{_SHARED} -d|-F|--directory -f|--force -i|--interactive -L|--logical -h|--no-dereference|-n -P|--physical
    -r|--relative -s|--symbolic"""
_INSTALL = f"""{_SHARED} -c -C|--compare -d|--directory -D -g|--group= -m|--mode= -o|--owner= -p|--preserve-timestamps
    -s|--strip --preserve-context -Z --context=?"""


def placements(call: Call, options: GivenOptions, *, is_followed: bool = False) -> Iterator[tuple[str, str]]:
    """Each source with where it lands: both places, if the line may change whether the destination is a folder.

    A folder that the line makes is a target with all in it, so the place in it counts only for what `is_followed`.
    """
    folder = options.value("-t")
    if folder is not None:
        yield from ((source, _inside(call, options, folder, source)) for source in options.operands)
        return
    if len(options.operands) < 2:
        return
    *sources, last = options.operands
    path = call.path(last)
    as_name = options.has("-T") or (options.has("-h") and places.is_link(call, last))
    is_now = is_folder(call, last)
    may_be = is_now or (path is not None and is_folder(call, call.findings.leads_to(path)))
    may_be |= is_followed and path is not None and places.may_have_changed(call, last)
    for source in sources:
        if may_be and not as_name:
            yield source, _inside(call, options, last, source)
        # On a disk that ignores case, `mv docs Docs` finds its own source.
        if as_name or not is_now or _was_removed(call, last) or (source != last and source.lower() == last.lower()):
            yield source, last


def _readings(call: Call, known: str) -> Iterator[GivenOptions]:
    """As GNU's program reads its arguments, and as BSD's does if that differs: there `-S` takes no value."""
    yield (options := read_options(call, known))
    if may_be_bsd(call) and options.has("-S"):
        yield read_options(call, f"{known} -S")


def _inside(call: Call, options: GivenOptions, folder: str, source: str) -> str:
    if isinstance(source, Unknown):
        places.unseen_in(call, folder, f"the path {source[:80]} is not known until the command runs")
    name = source if options.has("--parents") else base_name(source)
    return join(folder, "." if name == ".." else name)


def _was_removed(call: Call, word: str) -> bool:
    path, targets = canonical(call.path(word) or "/"), call.findings.targets
    target = targets.get(path) or (targets.get(Speller().path(path)) if targets else None)
    return target is not None and target.action == "delete"


def _back_up(call: Call, options: GivenOptions, word: str) -> None:
    for backup in _backups(call, options, word):
        call.write(backup, recursive=True, follow=False)


def _backups(call: Call, options: GivenOptions, word: str) -> Iterator[str]:
    """The names that a file may be given when something takes its place."""
    control = options.value("--backup") or call.env.get("VERSION_CONTROL") or "existing"
    if not options.has("-b", "--backup", "-S") or control in ("none", "off"):
        return
    suffix = options.value("-S") or call.env.get("SIMPLE_BACKUP_SUFFIX") or "~"
    yield with_suffix(word, suffix)
    path = call.path(word)
    if path is None or control in ("simple", "never"):
        return
    folder, name = os.path.split(path)
    others = (entry.name for entry in places.entries(call, folder or "/"))
    taken = [other[len(name) + 2 : -1] for other in others if other.startswith(f"{name}.~") and other.endswith("~")]
    number = max((int(text) for text in taken if text.isdecimal()), default=0) + 1
    while places.is_target(call, f"{path}.~{number}~") and places.look(call, 100):
        number += 1
    if number > 1 or not "existing".startswith(control):
        yield f"{path}.~{number}~"


def _note_link(call: Call, word: str, source: str) -> None:
    """From here on, `word` is what `source` was: a later write through it may reach another file."""
    path, origin = call.path(word), call.path(source)
    if path and origin:
        call.findings.link(path, os.readlink(origin) if os.path.islink(origin) else origin)


@rule(
    "cp",
    changes={
        "cp a.txt b.txt": "b.txt",
        "cp a.txt b.txt ~": "../a.txt ../b.txt",
        "cp b.txt link": "a.txt link",
        "cp -t shortcut a.txt": "../outside/a.txt",
        "cp -r src copy": "copy",
        "cp -r src docs/": "docs/src",
        "cp -r new/. src": "src/app.py src/extra src/pkg/mod.py",
        "cp -aT new src": "src src/app.py src/extra src/pkg src/pkg/mod.py",
        "cp -b a.txt b.txt": "b.txt b.txt~",
        "cp --backup=numbered a.txt b.txt; cp --backup=t a.txt b.txt": "b.txt b.txt~ b.txt.~1~ b.txt.~2~",
        "cp --parents src/pkg/mod.py docs": "docs/src",
        "cp -l a.txt twin": "a.txt twin",
        "mkdir out && cp a.txt out": "out",
        "rm shortcut; cp -r src shortcut": "shortcut ../outside/src",
        "echo x > new/util.py; cp -r new/. src": "new/util.py src",
    },
    reads=["cp a.txt", "cp a.txt /dev/null"],
    doubts=["cp $(ls) docs"],
)
def copy(call: Call) -> None:
    for options in _readings(call, _CP):
        _copy(call, options)
        # BSD's copies what a folder holds, and not the folder, when its name ends in a slash.
        spilling = [word for word in options.operands[:-1] if word.endswith("/")] if may_be_bsd(call) else []
        if spilling and options.has("-r", "-a"):
            options.operands[:-1] = [with_suffix(word, ".") for word in spilling]
            _copy(call, options)


def _copy(call: Call, options: GivenOptions) -> None:
    recursive = options.has("-r", "-a")
    for source, landing in placements(call, options):
        if options.has("--parents"):
            places.make_parents(call, landing)
        if options.has("-l"):
            call.metadata(source, recursive=recursive)
        may_be_folder = is_folder(call, source) or places.may_have_changed(call, source)
        if recursive and may_be_folder and is_folder(call, landing) and not _was_removed(call, landing):
            _merge(call, options, source, landing)
        else:
            places.replace(call, landing, recursive=recursive)
            _back_up(call, options, landing)
        if options.has("-l", "-s") or (options.has("-r", "-a", "-d", "-P") and places.is_link(call, source)):
            _note_link(call, landing, source)


def _merge(call: Call, options: GivenOptions, source: str, destination: str) -> None:
    origin, folder = call.path(source), call.path(destination)
    if origin is None or folder is None or places.may_have_changed(call, source) or options.has("-L"):
        places.all_of(call, destination, f"what {source[:80]} holds is not known until cp runs")
        return
    preserves = options.has("-a", "-p", "--preserve")
    if preserves:
        call.metadata(folder)
    for entry, landing, merges in places.overlay(call, origin, folder):
        if not merges:
            places.replace(call, landing, recursive=entry.is_dir(follow_symlinks=False))
            _back_up(call, options, landing)
        elif preserves:
            call.metadata(landing)
    if not places.look(call, 0):
        call.inside(folder).doubt(places.TOO_MANY)


@rule(
    "mv",
    changes={
        "mv a.txt b.txt": "a.txt b.txt",
        "mv a.txt docs": "a.txt docs/a.txt",
        "mv src/ lib/": "src lib",
        "mv b.txt link": "b.txt link",
        "mv -t ~ src a.txt": "src a.txt ../src ../a.txt",
        "mv -T src empty/deep": "src empty/deep",
        "mv -S .old a.txt b.txt": "a.txt b.txt b.txt.old",
        "mv shortcut way; rm way/thesis.txt": "shortcut way ../outside/thesis.txt",
    },
    reads=["mv --help"],
)
def move(call: Call) -> None:
    move_operands(call, read_options(call, _MV))


def _must_be_folder(call: Call, options: GivenOptions, source: str) -> bool:
    """Whether the last operand cannot become the source's own name, though the line may make a folder of it."""
    last = options.operands[-1]
    if options.has("-t", "-T") or not call.path(last) or not places.may_have_changed(call, last):
        return False
    is_file = not is_folder(call, source) and not places.may_have_changed(call, source)
    return len(options.operands) > 2 or (last.endswith("/") and is_file)


def move_operands(call: Call, options: GivenOptions) -> None:
    keeps = options.has("-n") and not options.has("-f", "-i", "-u", "--update")
    for source, landing in list(placements(call, options, is_followed=True)):
        if landing == options.operands[-1] and _must_be_folder(call, options, source):
            call.target(Target(landing, "write", recursive=True, threat="none"))
            continue
        backups = list(_backups(call, options, landing))
        for backup in backups:
            call.move(landing, backup)
        replaces = not (keeps or backups or landing.endswith("/"))
        call.move(source, landing, replaces=replaces)
        if options.has("--strip-trailing-slashes") and call.path(source):
            call.move(source.rstrip("/"), landing, replaces=replaces)
        if options.has("--exchange"):
            call.move(landing, source)
        _note_link(call, landing, source)


@rule(
    "ln link",
    changes={
        "ln -sf a.txt b.txt": "b.txt",
        "ln -s ../outside/thesis.txt": "thesis.txt",
        "ln -s x shortcut": "../outside/x",
        "ln -sfn docs shortcut": "shortcut",
        "ln a.txt docs": "a.txt docs/a.txt",
        "ln a.txt twin; echo x > twin": "a.txt twin",
        "ln -s ../outside way; cp a.txt way": "way way/a.txt ../outside ../outside/a.txt",
        "ln -s ../outside way && rm way/thesis.txt": "way way/thesis.txt ../outside/thesis.txt",
    },
    reads=["ln --help"],
)
def link(call: Call) -> None:
    options = read_options(call, _LN)
    if len(options.operands) == 1 and not options.has("-t"):
        options.operands.append(".")
    for source, landing in list(placements(call, options)):
        call.write(landing, follow=False)
        _back_up(call, options, landing)
        if not options.has("-s"):
            call.metadata(source, follow=options.has("-L"))
        if not options.has("-s") or options.has("-r"):
            _note_link(call, landing, source)
        elif isinstance(source, Unknown):
            call.doubt(f"where {landing[:80]} will lead is not known until ln runs")
        elif path := call.path(landing):
            call.findings.link(path, source)


@rule(
    "install",
    changes={
        "install -m 600 a.txt docs": "docs/a.txt",
        "install -D a.txt out/bin/tool": "out",
        "install -Dt out/bin a.txt": "out",
        "install -d -m 700 docs out/deep": "docs out",
    },
    reads=["install --help"],
    doubts=["install -s --strip-program=./x a.txt b.txt"],
)
def install(call: Call) -> None:
    for options in _readings(call, _INSTALL):
        _install(call, options)


def _install(call: Call, options: GivenOptions) -> None:
    if options.has("-d"):
        for word in options.operands:
            if not places.make_folder(call, word):
                call.metadata(word)
        return
    for _, landing in placements(call, options):
        if options.has("-D"):
            places.make_parents(call, landing)
        call.write(landing, follow=False)
        _back_up(call, options, landing)
        if may_be_bsd(call) and options.has("-b"):
            call.write(with_suffix(landing, ".old"), follow=False)
