"""rsync: a local copy names what differs, and an upload is an effect."""

import os

from shellguard.analysis import places
from shellguard.analysis.call import Call, Unknown, part_of
from shellguard.analysis.options import GivenOptions, read_options
from shellguard.analysis.rules.rule import rule

_OPTIONS = """-a|--archive -r|--recursive -v|--verbose -q|--quiet -z|--compress -h|--human-readable -P --progress
    --partial -n|--dry-run --list-only -l|--links -L|--copy-links -k|--copy-dirlinks -K|--keep-dirlinks
    --copy-unsafe-links --safe-links -H|--hard-links -p|--perms -E|--executability -A|--acls -X|--xattrs -o|--owner
    -g|--group -D --devices --specials -t|--times -O|--omit-dir-times -J -U -N -S|--sparse -W|--whole-file
    -x|--one-file-system -c|--checksum -I|--ignore-times --size-only -u|--update --existing --ignore-existing --inplace
    --append --append-verify -d|--dirs -m|--prune-empty-dirs -i|--itemize-changes -C|--cvs-exclude -F -f|--filter=
    --exclude= --include= --exclude-from= --include-from= --files-from= -0|--from0 -R|--relative --mkpath -b|--backup
    --backup-dir= --suffix= --force --stats --delete|--del|--delete-before|--delete-during|--delete-delay|--delete-after
    --delete-excluded --ignore-errors --remove-source-files|--remove-sent-files --max-delete= --max-size= --min-size=
    --chmod= --chown= --numeric-ids -e|--rsh= --rsync-path= --port= --timeout= --contimeout= --bwlimit= --info=
    --out-format= --log-file= -4 -6 -8 -y --password-file= --link-dest= --compare-dest= --copy-dest= --modify-window=
    --compress-level= -s|--protect-args --no-perms|--no-p --no-owner|--no-o --no-group|--no-g --no-times|--no-t
    --no-links --no-motd --no-whole-file --no-i-r|--no-inc-recursive --delay-updates --ignore-missing-args --iconv=
    -T|--temp-dir="""
# With these, files land elsewhere than a plain walk of the source says.
_RESHAPING = ("-R", "--files-from", "-L", "-k", "--copy-unsafe-links", "--iconv")


@rule(
    "rsync",
    changes={
        "rsync a.txt b.txt": "b.txt",
        "rsync -a src/ copy": "copy",
        "rsync -a src docs": "docs/src",
        "rsync -r docs/ ~/": ".. ../guide.md",
        "rsync -aI --delete new/ src": "src src/app.py src/util.py src/extra src/pkg src/pkg/mod.py",
        "rsync -a --delete empty/deep/ shortcut/": "../outside ../outside/thesis.txt",
        "rsync -b --remove-source-files a.txt b.txt": "a.txt b.txt b.txt~",
        "rsync -R src/pkg/mod.py docs": "docs",
        "rsync --mkpath a.txt out/deep/": "out",
    },
    reads=["rsync -an --delete empty/ src/", "rsync src/"],
    doubts=[
        "rsync -a example.com:data/ src/",
        "rsync -a --write-batch=x src/ copy",
        "rsync -a --link-dest=../src src/ new",
    ],
    effects={
        "rsync -az -e 'ssh -p 2222' src/ deploy@example.com:/srv/": "network",
        "rsync -rt src/ rsync://example.com/incoming/": "network",
        "rsync -a --remove-source-files example.com:outbox/ in/": "network!",
        "rsync -a --delete src/ example.com:/srv/": "network!",
        "rsync -an src/ example.com:/srv/": "",
        "rsync -a example.com:/srv/dump.sql .": "",
    },
)
def rsync(call: Call) -> None:
    options = read_options(call, _OPTIONS)
    for word in options.values("--log-file"):
        call.write(word)
    if len(options.operands) < 2 or options.has("-n", "--list-only"):
        return
    *sources, destination = options.operands
    if options.has("--remove-source-files"):
        for source in sources:
            _remove_source(call, source)
    if host := _host(destination):
        action = "uploads to and deletes on" if _deletes(options) else "uploads to"
        call.effect("network", f"rsync {action} {host}", destructive=_deletes(options))
        return
    if options.has("--link-dest"):
        call.doubt("rsync makes hard links, through which a write would reach other files")
    if options.has("--mkpath"):
        places.make_parents(call, destination)
    if folder := options.value("--backup-dir"):
        backups = folder if folder.startswith("/") else places.join(destination, folder)
        if not places.make_folder(call, backups):
            places.all_of(call, backups, "rsync replaces its earlier backups")
    if not places.is_folder(call, destination) or places.is_target(call, destination.rstrip("/") or "/"):
        _replace(call, options, destination)
    if places.is_folder(call, destination):
        for source in sources:
            _copy_into(call, options, source, destination)
    elif (path := call.path(destination)) and places.is_folder(call, linked := call.findings.leads_to(path)):
        call.inside(linked).doubt("rsync copies through a link that this line makes")


def _remove_source(call: Call, source: str) -> None:
    if host := _host(source):
        call.effect("network", f"rsync removes files from {host}", destructive=True)
    else:
        call.delete(source, recursive=True)


def _host(word: str) -> str | None:
    if word.startswith("rsync://"):
        return word.split("/")[2].rpartition("@")[2]
    host, colon, _ = word.partition(":")
    return host.rpartition("@")[2] or "another machine" if colon and "/" not in host else None


def _deletes(options: GivenOptions) -> bool:
    return options.has("--delete", "--delete-excluded")


def _replace(call: Call, options: GivenOptions, word: str) -> None:
    call.write(word, recursive=True, follow=False)
    if options.has("--inplace", "--append", "--append-verify", "-K"):
        call.write(word, recursive=True)
    if options.has("-b") and not options.has("--backup-dir") and not word.endswith("/"):
        call.write(places.with_suffix(word, options.value("--suffix") or "~"), recursive=True, follow=False)


def _copy_into(call: Call, options: GivenOptions, source: str, folder: str) -> None:
    reason = f"what rsync copies from {source[:80]} is not known until it runs"
    remote = _host(source) is not None
    name = places.base_name(part_of(source, source.partition(":")[2]) if remote else source)
    spills = source.endswith("/") or name in ("", ".", "..")
    landing = folder if spills else places.join(folder, name)
    if isinstance(source, Unknown) or (remote and (spills or set(name) & set("*?[{ "))):
        if _deletes(options):
            places.all_of(call, folder, reason)
        places.unseen_in(call, folder, reason)
    elif options.has("-R", "--files-from"):
        places.all_of(call, folder, reason)
    elif not places.is_folder(call, landing):
        _replace(call, options, landing)
    else:
        if not spills and places.is_link(call, landing):
            _replace(call, options, landing)
        if remote or options.has(*_RESHAPING) or places.may_have_changed(call, source):
            places.all_of(call, landing, reason)
        elif not places.is_folder(call, source):
            _replace(call, options, landing)
        else:
            _merge(call, options, call.path(source) or "", call.path(landing) or "")


def _merge(call: Call, options: GivenOptions, source: str, destination: str) -> None:
    # rsync leaves a file's content alone when size and time agree, unless an earlier `touch` came between.
    touched = any(target.action == "metadata" for target in call.findings.targets.values())
    trusts_time = not touched and not options.has("-c", "-I", "--link-dest", "-H", "--delete-excluded")
    _merge_folder(call, options, source, destination)
    for entry, landing, merges in places.overlay(call, source, destination):
        if merges:
            _merge_folder(call, options, entry.path, landing)
            if places.is_link(call, landing):
                _replace(call, options, landing)
        elif trusts_time and _stamp(entry.path) == _stamp(landing) is not None:
            call.metadata(landing, follow=False)
        else:
            _replace(call, options, landing)
    if not places.look(call, 0):
        call.inside(destination).doubt(places.TOO_MANY)


def _merge_folder(call: Call, options: GivenOptions, source: str, destination: str) -> None:
    call.metadata(destination)
    if not _deletes(options):
        return
    if options.has("--delete-excluded", "-m"):
        places.all_of(call, destination, "rsync also deletes what it leaves out")
    for entry in places.entries(call, destination):
        if not places.exists(call, places.join(source, entry.name)):
            call.delete(entry.path, recursive=True)
            if options.has("-b"):
                _replace(call, options, entry.path)


def _stamp(path: str) -> tuple[int, int] | None:
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return (status.st_size, status.st_mtime_ns) if os.path.isfile(path) and not os.path.islink(path) else None
