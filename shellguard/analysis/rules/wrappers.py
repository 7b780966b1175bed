"""Programs that run the rest of their arguments as a command."""

from collections.abc import Sequence

from shellguard.analysis.call import Call, Unknown, part_of
from shellguard.analysis.options import read_options
from shellguard.analysis.places import exists
from shellguard.analysis.rules.rule import rule

# Each program's options, and how many operands come before the command.
_PLAIN = {
    "nice": ("-n|--adjustment= -0|-1|-2|-3|-4|-5|-6|-7|-8|-9", 0),
    "timeout": ("-k|--kill-after= -s|--signal= -p|--preserve-status -f|--foreground -v|--verbose", 1),
    "stdbuf": ("-i|--input= -o|--output= -e|--error=", 0),
    "ionice": ("-c|--class= -n|--classdata= -t|--ignore", 0),
    "chrt": ("-b|--batch -f|--fifo -i|--idle -o|--other -r|--rr -v|--verbose", 1),
    "taskset": ("-a|--all-tasks -c|--cpu-list", 1),
    "setsid": ("-c|--ctty -f|--fork -w|--wait", 0),
    "nohup": ("", 0),
    "busybox": ("", 0),
    "caffeinate": ("-d -i -m -s -u -t= -w=", 0),
    "chronic": ("-e -v", 0),
    "unbuffer": ("-p", 0),
    "prlimit": ("-n|--nofile=? -v|--as=? -t|--cpu=? -u|--nproc=? -c|--core=? -s|--stack=? -f|--fsize=?", 0),
    "faketime": ("-f -m", 1),
    # On macOS it runs a program as another architecture.
    "arch": ("-arch= -arm64 -arm64e -i386 -x86_64 -x86_64h -32 -64", 0),
}
_MEASURING = {
    "time": "-o|--output= -a|--append -f|--format= -p|--portability -q|--quiet -v|--verbose -l -h",
    "strace": "-o|--output= -e= -s= -f -c -C -t -T -r -q -v -x -y -P=",
}
_ENV = "-i|--ignore-environment -0|--null -u|--unset= -C|--chdir= -S|--split-string= -v|--debug"
_SUDO = """-A|--askpass -b|--background -B|--bell -C|--close-from= -D|--chdir= -E --preserve-env=? -e|--edit -g|--group=
    -H|--set-home -i|--login -K|--remove-timestamp -k|--reset-timestamp -l|--list -n|--non-interactive -S|--stdin
    -P|--preserve-groups -p|--prompt= -s|--shell -T|--command-timeout= -U|--other-user= -u|--user= -v|--validate -V"""
_SU = """-c|--command|--session-command= -l|--login -m|-p|--preserve-environment -s|--shell= -g|--group= -P|--pty
    -G|--supp-group= -u|--user= -w|--whitelist-environment="""
_FLOCK = """-s|--shared -x|-e|--exclusive -u|--unlock -n|--nb|--nonblock -w|--wait|--timeout= -o|--close -F|--no-fork
    -E|--conflict-exit-code= --verbose"""
_WATCH = """-n|--interval= -d|--differences=? -b|--beep -c|--color -e|--errexit -g|--chgexit -p|--precise -t|--no-title
    -w|--no-wrap -x|--exec -q|--equexit="""
# Variables that decide which code a program runs.
_STEERING = ("PATH=", "LD_", "DYLD_", "BASH_ENV=", "ENV=", "BASH_FUNC_")


@rule(
    "nice timeout stdbuf ionice chrt taskset setsid nohup busybox caffeinate chronic unbuffer prlimit faketime arch",
    changes={
        "nice -n 5 timeout -s KILL 10 stdbuf -oL rm a.txt": "a.txt",
        "nice -10 setsid -w rm -r src": "src",
        "prlimit --nofile=100 rm a.txt": "a.txt",
        "nohup rm a.txt": "a.txt nohup.out",
    },
    reads=["timeout 5 cat a.txt", "nice", "arch"],
    doubts=["timeout 5 make", "ionice -c 3 -p 1", "timeout $(cat list) cat"],
)
def plain_wrapper(call: Call) -> None:
    known, skipped = _PLAIN[call.program]
    command = read_options(call, known, permute=False).operands[skipped:]
    if call.program == "setsid":
        call.findings.background = True
    if call.program == "nohup" and command:
        call.write("nohup.out")
    call.run(command)


@rule(
    "time strace",
    changes={"/usr/bin/time -o b.txt rm a.txt": "a.txt b.txt"},
    reads=["/usr/bin/time -v cat a.txt"],
    doubts=["strace -ff -o trace ls", "strace -o '|sh' ls"],
)
def measure(call: Call) -> None:
    options = read_options(call, _MEASURING[call.program], permute=False)
    for word in options.values("-o"):
        call.write(word)
        if call.program == "strace" and (word.startswith(("|", "!")) or len(options.values("-f")) > 1):
            call.doubt("where strace writes is not known until it runs")
    call.run(options.operands)


@rule(
    "env",
    changes={
        "env -u B A=1 rm a.txt": "a.txt",
        "env -C src rm app.py": "src/app.py",
        "env F=a.txt sh -c 'rm $F'": "a.txt",
        "env -S 'rm -f' a.txt": "a.txt",
    },
    reads=["env", "env - LC_ALL=C /bin/ls"],
    doubts=["env PATH=. ls", "env LD_PRELOAD=./x.so ls", "env -S 'rm ${F}'"],
)
def env(call: Call) -> None:
    options = read_options(call, _ENV, permute=False)
    words = options.operands
    cleared = options.has("-i") or words[:1] == ["-"]
    unset = options.values("-u")
    call = call._replace(env={name: value for name, value in call.env.items() if not cleared and name not in unset})
    if folder := options.value("-C"):
        call = call.inside(folder)
    if (text := options.value("-S")) is None:
        _run_with_assignments(call, words[words[:1] == ["-"] :])
    elif isinstance(text, Unknown) or set(text) & set("\\$'\"#"):
        call.doubt("env -S is given text that it expands")
    else:
        call.run(["env", *text.split(), *words])


def _run_with_assignments(call: Call, words: Sequence[str]) -> None:
    changes = {}
    count = 0
    while count < len(words) and "=" in (word := words[count]):
        name, _, value = word.partition("=")
        changes[name] = part_of(word, value)
        if word.startswith(_STEERING) or type(word) is Unknown:
            call.doubt(f"setting {name[:80]} may change which code runs")
        count += 1
    call.with_env(changes).run(words[count:])


def _as_another_user(call: Call, *, keeps_env: bool, login: bool) -> Call:
    """Which variables survive depends on a policy that only root can read."""
    call.findings.privileged = True
    kept = {name: value if keeps_env or name == "PATH" else Unknown(f"${name}") for name, value in call.env.items()}
    return call._replace(env={**kept, "HOME": Unknown("$HOME")}, cwd=None if login else call.cwd)


@rule(
    "sudo doas sudoedit",
    doubts=["sudo -i", "sudo -i rm a.txt", "sudo sh -c 'rm ~/x'", "sudoedit a.txt"],
    effects={"sudo -u postgres A=1 dropdb shop": "database!", "sudo -l reboot": "", "sudo -n rm a.txt": ""},
)
def sudo(call: Call) -> None:
    options = read_options(call, _SUDO, permute=False)
    inner = _as_another_user(call, keeps_env=options.has("-E"), login=options.has("-i"))
    if folder := options.value("-D"):
        inner = inner.inside(folder)
    call.findings.background |= options.has("-b")
    if options.has("-e") or call.program == "sudoedit":
        inner.run(["vi", "--", *options.operands])
    elif not options.has("-l", "-v", "-V"):
        if options.has("-i", "-s") and (not options.operands or any("$" in word for word in options.operands)):
            call.doubt("sudo starts a shell")
        _run_with_assignments(inner, options.operands)


@rule(
    "su runuser",
    doubts=["su", "su - app -c 'rm x'"],
    effects={"su postgres -c 'dropdb shop'": "database!", "runuser -u app -- ls": ""},
)
def switch_user(call: Call) -> None:
    options = read_options(call, _SU)
    inner = _as_another_user(call, keeps_env=options.has("-m"), login=options.has("-l") or "-" in options.operands)
    if options.has("-u"):
        inner.run(options.operands)
        return
    call.doubt(f"{call.program} starts another user's shell")
    if line := options.value("-c"):
        inner.run_line(line)


@rule(
    "flock",
    changes={"flock -n lock rm a.txt": "a.txt lock", "flock b.txt -c 'rm a.txt'": "a.txt"},
    reads=["flock a.txt cat a.txt", "flock -n 9"],
)
def flock(call: Call) -> None:
    words = read_options(call, _FLOCK, permute=False).operands
    if len(words) < 2:
        return
    if not exists(call, words[0]):
        call.write(words[0])
    if words[1] in ("-c", "--command") and len(words) > 2:
        call.run_line(words[2])
    else:
        call.run(words[1:])


@rule("script", doubts=["script", "script -qc ls log"], effects={"script -qc 'git push'": "network", "script": ""})
def script(call: Call) -> None:
    options = read_options(call, "-c|--command= -O|--log-out= -T|--log-timing=", lenient=True)
    call.doubt("script starts the user's own shell")
    for word in (*options.operands[:1], *options.values("-O", "-T")):
        call.write(word)
    if line := options.value("-c"):
        call.run_line(line)
    # BSD's takes a command after the file.
    call.run(options.operands[1:])


@rule("watch", doubts=["watch make"], effects={"watch -n 5 git push": "network", "watch 'ls | wc -l'": ""})
def watch(call: Call) -> None:
    options = read_options(call, _WATCH, permute=False)
    words = options.operands
    if options.has("-x"):
        call.run(words)
    else:
        line = " ".join(words)
        call.run_line(Unknown(line) if any(isinstance(word, Unknown) for word in words) else line)
