"""tar: the archive that it writes, or the members that it extracts."""

from collections.abc import Sequence

from shellguard.analysis import places
from shellguard.analysis.call import Call, FileText, Unknown
from shellguard.analysis.options import GivenOptions, doubt_strange, may_be_bsd, read_options
from shellguard.analysis.rules.archives import tar_members
from shellguard.analysis.rules.rule import rule

_OPTIONS = """-c|--create -x|--extract|--get -t|--list -r|--append -u|--update -A|--catenate|--concatenate --delete
    -d|--diff|--compare -f|--file= -C|--directory= -v|--verbose -z|--gzip|--gunzip -j|--bzip2 -J|--xz -Z|--compress
    --zstd --lzma --lzip -a|--auto-compress -p|--preserve-permissions|--same-permissions --no-same-permissions
    -o|--no-same-owner --same-owner --numeric-owner --owner= --group= --mode= --mtime= --sort= -m|--touch --totals
    -k|--keep-old-files --skip-old-files --keep-newer-files --overwrite --overwrite-dir --no-overwrite-dir --anchored
    -U|--unlink-first --keep-directory-symlink -O|--to-stdout --strip-components= --exclude= -X|--exclude-from= --null
    --exclude-vcs --exclude-vcs-ignores --exclude-caches --exclude-backups -T|--files-from= --wildcards --no-wildcards
    --no-anchored --no-recursion --recursion -h|--dereference --hard-dereference -P|--absolute-names -S|--sparse --acls
    --xattrs --no-xattrs --selinux -H|--format= --posix -b|--blocking-factor= --one-file-system --remove-files
    --ignore-failed-read --warning= --checkpoint=? -N|--newer= --newer-mtime= -g|--listed-incremental= -W|--verify
    --transform|--xform= -I|--use-compress-program= --index-file= --force-local --show-transformed-names -B"""
_BSD_OPTIONS = """-c|--create -x|--extract -t|--list -r|--append -u|--update -f|--file= -C|--cd|--directory=
    -v|--verbose -z|--gzip|--gunzip -j|-y|--bzip2|--bzip -J|--xz -Z|--compress --zstd --lzma --lzip --lz4
    -a|--auto-compress -B -p|--preserve-permissions --no-same-permissions -o|--no-same-owner --same-owner
    --numeric-owner --uid= --gid= --uname= --gname= -m -k|--keep-old-files --keep-newer-files -U|--unlink-first
    -O|--to-stdout --strip-components= --exclude= -X|--exclude-from= --exclude-vcs --null -T|-I|--files-from=
    -n|--no-recursion -H -h|-L|--dereference -l -P|--absolute-paths -q|--fast-read -S --acls --no-acls --xattrs
    --no-xattrs --no-fflags --no-mac-metadata --totals --disable-copyfile --format= --posix -b|--block-size=
    --one-file-system -s="""
_COMPRESSORS = ("gzip", "pigz", "bzip2", "pbzip2", "lbzip2", "xz", "pixz", "zstd", "pzstd", "unzstd", "lz4")


@rule(
    "tar bsdtar",
    changes={
        "tar czf out.tgz src": "out.tgz",
        "tar -rf old.tar b.txt": "old.tar",
        "tar -C src --remove-files -cf out.tar pkg": "out.tar src/pkg",
        "bsdtar -cH -f b.txt src": "b.txt",
        "bsdtar cf v1:old.tar src": "v1:old.tar",
        "bsdtar xf old.tar ./a.txt": "a.txt",
        "bsdtar xf old.tar a.txt -C src": "a.txt",
        "tar xf old.tar": "a.txt docs docs/guide.md",
        "tar xfC old.tgz ~": "../a.txt ../docs",
        "tar -xzC src < old.tgz": "src/a.txt src/docs",
        "tar xf old.tar docs/guide.md --strip-components=1": "guide.md",
        "mkdir out && cat old.tar | tar x -C out": "out",
    },
    reads=["tar tvf old.tar", "tar xOf old.tar a.txt", "tar cf - src"],
    doubts=[
        "cat old.tar | tar x",
        "tar xf old.tar --to-command=sh",
        "tar xf a.txt",
        "tar xf old.tar --xform s/a/b/",
        "bsdtar -x -s /a/b/ -f old.tar",
    ],
    effects={"tar cf backup.example.com:/x.tar src": "network"},
)
def tar(call: Call) -> None:
    gnu_args = _with_dashes(call.args, "fCXTHbNgI")
    if call.program == "bsdtar" or may_be_bsd(call):
        bsd = read_options(call, _BSD_OPTIONS, _with_dashes(call.args, "fCXTIbsW"), permute=False, lenient=True)
        if call.program == "bsdtar" or not bsd.strange:
            doubt_strange(call, bsd)
            _judge(call, bsd, is_bsd=True)
            # GNU's may be first on the PATH.
            if call.program == "bsdtar" or read_options(call, _OPTIONS, gnu_args, lenient=True).strange:
                return
    _judge(call, read_options(call, _OPTIONS, gnu_args), is_bsd=False)


def _judge(call: Call, options: GivenOptions, *, is_bsd: bool) -> None:
    archive = options.value("-f") or call.env.get("TAPE") or "-"
    if "TAR_OPTIONS" in call.env:
        call.doubt("TAR_OPTIONS may change what tar does")
    if any(program.partition(" ")[0] not in _COMPRESSORS for program in options.values("--use-compress-program")):
        call.doubt("tar runs another program")
    for word in options.values("--index-file", "-g"):
        call.write(word)
    inner = call
    for folder in options.values("-C"):
        inner = inner.inside(folder)
    if len(options.values("-C")) > 1 and options.has("-x", "--remove-files"):
        call.doubt("tar changes folder between its operands")
    if options.has("-c", "-r", "-u", "-A", "--delete"):
        _write_archive(call, archive, is_local=is_bsd or options.has("--force-local"))
        if options.has("--remove-files"):
            _remove_sources(call, inner, options)
    elif options.has("-x") and not options.has("-O"):
        source = str(call.stdin) if archive == "-" and isinstance(call.stdin, FileText) else archive
        _extract(call, options, source, inner.cwd or Unknown(options.value("-C") or "."))


def _with_dashes(args: Sequence[str], valued: str) -> Sequence[str]:
    """Turn the old style, `xfC a.tar out`, into `-x -f a.tar -C out`."""
    if not args or args[0].startswith("-") or isinstance(args[0], Unknown):
        return args
    rest = iter(args[1:])
    words = []
    for letter in args[0]:
        words.append(f"-{letter}")
        if letter in valued:
            words.append(next(rest, ""))
    return [*words, *rest]


def _write_archive(call: Call, archive: str, *, is_local: bool) -> None:
    host, colon, _ = archive.partition(":")
    if colon and "/" not in host and not is_local and not isinstance(archive, Unknown):
        call.effect("network", f"tar writes an archive on {host}")
    elif archive != "-":
        call.write(archive)


def _remove_sources(call: Call, inner: Call, options: GivenOptions) -> None:
    if options.has("-T"):
        call.doubt("tar removes the files on a list")
    # An operand that comes before -C is taken from where tar started.
    turn = next((at for at, word in enumerate(call.args) if word.startswith(("-C", "--dir"))), 0)
    early = set(call.args[:turn])
    for word in options.operands:
        inner.delete(word, recursive=True)
        if word in early:
            call.delete(word, recursive=True)


def _extract(call: Call, options: GivenOptions, archive: str, folder: str) -> None:
    strip = options.value("--strip-components") or "0"
    names = tar_members(call, archive) if strip.isdecimal() and len(strip) < 9 else None
    if options.has("-g"):
        call.inside(folder).doubt("an incremental archive also removes files")
    if options.strange:
        call.inside(folder).doubt("tar may change more than the archive's members")
    if names is None or options.has("--transform", "-s"):
        call.findings.worth_guessing = True
        if options.has("-P"):
            call.doubt("tar -P may write anywhere")
        places.unseen_in(call, folder, "what the archive holds could not be listed beforehand")
        return
    names = _selected(names, options)
    if options.has("-P"):
        places.unpack(call, "/", [name for name in names if name.startswith("/")])
    stripped = (_without_components(name, int(strip)) for name in names)
    places.unpack(call, folder, [name for name in stripped if name])


def _selected(names: list[str], options: GivenOptions) -> list[str]:
    """The members that the operands may ask for."""
    wanted = tuple(map(_comparable, options.operands))
    is_literal = not any(isinstance(word, Unknown) or set(word) & set("*?[\\^$") for word in options.operands)
    if not wanted or not is_literal or options.has("--no-anchored", "-T"):
        return names
    return [name for name in names if _comparable(name).startswith(wanted)]


def _comparable(name: str) -> str:
    """BSD's tar takes `./src`, `src` and `src//` for one name."""
    return "".join(f"{part}/" for part in name.split("/") if part not in ("", "."))


def _without_components(name: str, count: int) -> str:
    kept = [part for part in name.split("/") if part][count:]
    return "/".join(kept) + "/" * (bool(kept) and name.endswith("/"))
