"""Programs that make files, or write the ones that they are given."""

from shellguard.analysis import places
from shellguard.analysis.call import Call, Unknown, could_be_flag, part_of
from shellguard.analysis.options import read_options
from shellguard.analysis.rules.rule import rule
from shellguard.model.plan import Action, Target

_TOUCH = "-a -c|--no-create -d|--date= -f -h|--no-dereference -m -r|--reference= -t= --time= -A="
_WRITERS = {
    "tee": "-a|--append -i|--ignore-interrupts -p --output-error=?",
    "sponge": "-a",
    "truncate": "-c|--no-create -o|--io-blocks -r|--reference= -s|--size=",
    "fallocate": """-c|--collapse-range -d|--dig-holes -i|--insert-range -l|--length= -n|--keep-size -o|--offset=
        -p|--punch-hole -v|--verbose -x|--posix -z|--zero-range""",
    "mkfifo": "-m|--mode= -Z --context=?",
}


@rule(
    "mkdir",
    changes={
        "mkdir out": "out",
        "mkdir -pm 700 out/a/b src/pkg/new": "out src/pkg/new",
        "mkdir -p one/../two": "one two",
        "mkdir -p shortcut/a/b": "../outside/a",
        "rm a.txt; mkdir -p a.txt/inner": "a.txt",
        "rm link; mkdir link; echo x > link/new": "link a.txt",
        "ln -s nothing dangling; rm dangling; mkdir dangling; touch dangling/new": "dangling nothing",
        "mkdir out && cd out && cp ../a.txt ../docs && rm ../b.t*": "out docs/a.txt b.txt",
        "ln -s src/pkg way && cd way && rm ../app.py": "way app.py src/app.py",
        "rm shortcut; mkdir -p shortcut/a": "shortcut ../outside/a",
    },
    reads=["mkdir -p src/pkg"],
)
def make_folders(call: Call) -> None:
    for word in read_options(call, "-p|--parents -m|--mode= -v|--verbose -Z --context=?").operands:
        places.make_folder(call, word, "none")


@rule(
    "touch",
    changes={"touch a.txt fresh": "a.txt fresh", "touch -d 2020-01-01 link": "a.txt", "touch -h link": "link"},
    reads=["touch --help"],
)
def touch(call: Call) -> None:
    options = read_options(call, _TOUCH)
    follow = not options.has("-h")
    for word in options.operands:
        path = call.path(word)
        is_old = path and places.exists(call, call.findings.leads_to(path) if follow else path)
        # Without a copy, only its time tells whether a file that the line moved has been written to.
        action: Action = "metadata" if is_old and path and not call.findings.has_moved(path) else "write"
        call.target(Target(word, action, is_dated=options.has("-d", "-t", "-r", "-A")), follow=follow)


@rule(
    "tee sponge truncate fallocate mkfifo",
    changes={
        "echo x | tee -a a.txt fresh": "a.txt fresh",
        "truncate -r b.txt link": "a.txt",
        "truncate -s -1 a.txt": "a.txt",
        "fallocate -l 10 fresh": "fresh",
        "mkfifo -m 600 pipe": "pipe",
    },
    reads=["echo x | tee", "echo x | tee /dev/stderr /dev/null"],
    effects={"echo 1 | sudo tee /proc/sys/vm/drop_caches": "system"},
)
def write_operands(call: Call) -> None:
    for word in read_options(call, _WRITERS[call.program]).operands:
        call.write(word)


@rule(
    "dd",
    changes={"dd if=b.txt of=link conv=notrunc": "a.txt"},
    reads=["dd if=a.txt bs=1 count=2", "dd if=a.txt of=/dev/null"],
    doubts=["dd if=a.txt $(cat list)"],
    effects={"dd if=image.iso of=/dev/sdz bs=4M": "system!", "dd if=/dev/sdz of=image.iso": ""},
)
def dd(call: Call) -> None:
    for word in call.args:
        key, equals, value = word.partition("=")
        if key == "of":
            call.write(part_of(word, value))
            # Some shells expand a tilde here, and others do not.
            if value.startswith("~/"):
                call.write(places.join(call.env.get("HOME", Unknown("~")), part_of(word, value[2:])))
        elif could_be_flag(word) or (isinstance(word, Unknown) and not equals):
            call.doubt(f"{word[:80]} is not known until dd runs")


@rule(
    "mkfs mke2fs mkswap wipefs blkdiscard",
    doubts=["mkfs.ext4 disk.img"],
    effects={"mkfs.ext4 -L data /dev/sdz1": "system!", "wipefs -a /dev/sdz": "system!", "wipefs /dev/sdz": ""},
)
def format_disk(call: Call) -> None:
    options = read_options(call, "-a|--all -o|--offset= -t|--type= -L= -n|--no-act", lenient=True)
    if call.program == "wipefs" and (options.has("-n") or not options.has("-a", "-o")):
        return
    for word in options.operands:
        if word.startswith("/dev/") or isinstance(word, Unknown):
            call.effect("system", f"{call.program} erases {word}", destructive=True)
        elif places.exists(call, word) and not places.is_folder(call, word):
            call.write(word)
    call.doubt(f"{call.program} may change any file that it is given")


@rule("mktemp", reads=["mktemp -u"], doubts=["mktemp", "mktemp -d out.XXXX"])
def make_temporary(call: Call) -> None:
    options = read_options(call, "-d|--directory -u|--dry-run -q|--quiet --suffix= -p= --tmpdir=? -t")
    if not options.has("-u", "--help", "--version"):
        call.doubt("the name that mktemp picks is not known until it runs")
