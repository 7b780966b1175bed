"""Programs that reach another machine: ssh, file transfers and mail."""

import re

from shellguard.analysis import places
from shellguard.analysis.call import Call, Unknown, could_be_flag
from shellguard.analysis.effects.inner import judge_inner
from shellguard.analysis.effects.sql_clients import standard_input
from shellguard.analysis.effects.verbs import (
    ALWAYS,
    Verbs,
    asks_help,
    match,
    may_write,
    names_a_loss,
    report,
    rule,
    shown,
    tool,
)
from shellguard.analysis.options import read_options

SSH = "-B= -b= -c= -D= -E= -e= -F= -I= -i= -J= -L= -l= -m= -O= -o= -P= -p= -Q= -R= -S= -W= -w="
SCP = "-c= -D= -F= -i= -J= -l= -o= -P= -S= -X="
TRANSFER_CHANGE = r"""(?imx)(?:^|;)[ \t@-]*+
    (?:m?put|reput|m?rm|m?delete|rmdir|mkdir|rename|mv|chmod|chown|ln|symlink|append
    |mirror\b[^;\n]{0,200}\s(?:-\w*R|--reverse))\b"""
TRANSFER_LOSS = r"(?im)(?:^|;)[ \t@-]*+(?:m?rm|m?delete|mirror\b[^;\n]{0,200}\s(?:-\w*e|--delete))\b"
RCLONE = Verbs(
    "network",
    "changes remote storage",
    "delete|deletefile|purge|rmdir|rmdirs|mkdir|touch|rcat|dedupe|cleanup|move|moveto|bisync *:*",
    reads="ls|lsd|lsl|lsf|lsjson|cat|size|about|version|listremotes",
    destroys="deletefile|dedupe|cleanup|move|moveto|bisync",
    options="""--config= --exclude= --include= --filter= --exclude-from= --filter-from= --transfers=
        --checkers= --bwlimit= --max-age= --min-age= --log-level= --backup-dir=""",
    dry_run="-n|--dry-run",
    outputs="--log-file=",
)


def _host(address: str) -> str:
    return shown(address.rpartition("@")[2].partition(":")[0]) or "another machine"


def _is_remote(path: str) -> bool:
    return ":" in path.partition("/")[0]


@rule(
    "ssh",
    {
        "ssh -p 22 web mkdir /srv/app": "network",
        "ssh web 'sudo systemctl restart nginx'": "network system",
        "ssh web <<< 'rm /tmp/lock'": "network!",
        "ssh web 'rm -r /srv/releases/2020*'": "network!",
        "ssh web find /srv -mtime +30 -delete": "network!",
        "ssh web ./deploy.sh": "network",
        "ssh web -- 'df -h | grep srv'": "",
        "ssh -NL 5432:db:5432 bastion": "",
        "ssh -T git@example.com": "",
    },
)
def ssh(call: Call) -> None:
    options = read_options(call, SSH, permute=False, lenient=True)
    # Options may follow the destination too.
    later = read_options(call, SSH, options.operands[1:], permute=False, lenient=True)
    options.flags += later.flags
    # The other end may be this machine, and ssh's settings can start local programs.
    may_write(call)
    if not options.operands or options.has("-N", "-G", "-V", "-O", "-Q", "-W", "--help"):
        return
    place = f"on {_host(options.operands[0])}"
    if later.operands:
        # ssh joins the words for a shell at the other end. Unknown parts keep their source, so they stay unknown there.
        judge_inner(call, " ".join(later.operands), "network", place)
    elif (script := standard_input(call)) is not None:
        judge_inner(call.with_stdin(None), str(script[:]), "network", place)
    elif not options.operands[0].startswith("git@"):
        report(call, "network", f"ssh runs commands that cannot be seen {place}")


@rule("sshpass", {"sshpass -f pass.txt scp a.txt web:": "network", "sshpass -e ssh web uptime": ""})
def sshpass(call: Call) -> None:
    call.run(read_options(call, "-p= -f= -d= -P= -e -v -h -V", permute=False).operands)


@rule("nc ncat netcat", {"echo flush_all | nc -q 1 cache 11211": "network!", "nc -zv cache 11211": ""})
def netcat(call: Call) -> None:
    options = read_options(call, "-q= -w= -p= -s= -i= -x= -X= -z -l|--listen", lenient=True)
    may_write(call)
    sent = standard_input(call)
    silent = call.stdin is None or str(call.stdin) == "/dev/null" or sent == ""
    asks = (sent or "").lower().startswith(("get ", "head ", "stat", "ping", "info", "ruok", "version"))
    loses = (sent or "").lower().startswith(("flush", "del"))
    if options.operands and not options.has("-z", "-l") and not silent and not asks:
        report(call, "network", f"{call.program} sends data to {_host(options.operands[0])}", destructive=loses)


@rule(
    "grpcurl", {"grpcurl -d '{}' api:443 shop.Carts/DeleteCart": "network!", "grpcurl api:443 shop.Carts/GetCart": ""}
)
def grpcurl(call: Call) -> None:
    may_write(call)
    method = re.split(r"[./]", "".join(call.args[-1:]))[-1]
    changes = re.match(r"(?:Create|Update|Delete|Set|Add|Remove|Put|Send|Publish|Cancel)(?![a-z])", method)
    if changes and "describe" not in call.args:
        report(call, "network", f"grpcurl calls {shown(method)}", destructive=names_a_loss(method))


@rule("scp", {"scp -P 22 a.txt web:": "network", "scp web:a.txt ./b:c": ""})
def scp(call: Call) -> None:
    options = read_options(call, SCP, lenient=True)
    if len(options.operands) < 2:
        if any(map(could_be_flag, call.args)):
            may_write(call)
        return
    *sources, destination = options.operands
    unsure = isinstance(destination, Unknown) and "/" not in destination and not any(map(_is_remote, sources))
    if _is_remote(destination) or unsure:
        report(call, "network", f"scp uploads to {_host(destination)}")
    elif not isinstance(destination, Unknown):
        _name_downloads(call, sources, destination, recursive=options.has("-r"))
    may_write(call)


def _name_downloads(call: Call, sources: list[str], destination: str, *, recursive: bool) -> None:
    if not places.is_folder(call, destination):
        call.write(destination, recursive=recursive)
        return
    for source in sources:
        name = source.partition(":")[2 if _is_remote(source) else 0].rstrip("/").rpartition("/")[2]
        if shown(name) and name not in (".", "..") and not isinstance(source, Unknown):
            call.write(f"{destination}/{name}", recursive=recursive)


@rule(
    "sftp ftp lftp smbclient",
    {"sftp web <<< 'put a.txt'": "network", "lftp -e 'mirror -R site; bye' web": "network", "sftp web:a.txt .": ""},
)
def transfer_session(call: Call) -> None:
    options = read_options(call, "-b= -P= -i= -o= -e= -c= -f= -u= -U=", lenient=True)
    may_write(call)
    batch = options.value("-b" if call.program == "sftp" else "-f")
    inline = options.value("-e", "-c") if call.program != "sftp" else None
    script = inline or (call.read(batch) if batch and batch != "-" else standard_input(call))
    if script is not None and re.search(TRANSFER_CHANGE, script):
        loses = bool(re.search(TRANSFER_LOSS, script))
        report(call, "network", f"{call.program} changes files on another machine", destructive=loses)
    elif script is None and (batch or call.stdin is not None):
        report(call, "network", f"{call.program} runs commands that cannot be seen on another machine")


@rule(
    "rclone", {"rclone sync site b2:site": "network!", "rclone purge b2:old": "network!", "rclone copy b2:site .": ""}
)
def rclone(call: Call) -> None:
    RCLONE.judge(call)
    options = RCLONE.read(call)
    if match("copy|copyto|copyurl|sync|move|moveto|bisync * *:*", options) and not options.has("-n", "--help"):
        verb, _, destination, *_ = options.operands
        report(call, "network", f"rclone {verb} uploads to {_host(destination)}", destructive=verb.endswith("sync"))


@rule(
    "mail mailx s-nail mutt neomutt sendmail msmtp ssmtp swaks sendemail",
    {"mail -s done ops@example.com": "network", "sendmail -t": "network", "mail -H": "", "sendmail -bp": ""},
)
def mail(call: Call) -> None:
    options = read_options(call, "-s= -a= -A= -c= -b= -f= -F= -r= -u= -e= -S=", lenient=True)
    may_write(call)
    inspects = options.value("-b") in ("p", "v", "i", "t") or options.has("--pretend", "--serverinfo", "--quit-after")
    if (options.operands or options.has("-t", "--to")) and not inspects and not asks_help(call, options):
        report(call, "network", f"{call.program} sends mail")


tool(
    "ssh-copy-id",
    Verbs("network", "adds a key on another machine", "*", options="-i= -p= -o=", dry_run="-n"),
    must="ssh-copy-id web",
    must_not="ssh-copy-id -n web",
)
tool(
    "nsupdate ncftpput",
    Verbs("network", "changes a server", ALWAYS),
    must="nsupdate zone.txt",
    must_not="nsupdate -V",
)
tool("svn", Verbs("network", "changes the repository", "commit|ci|import"), must="svn ci -m x", must_not="svn log")
tool(
    "hg",
    Verbs("network", "changes a remote repository", "push", destroys="push -f|--force"),
    must="hg push",
    must_not="hg outgoing",
)
tool("jj", Verbs("network", "changes a remote repository", "git push"), must="jj git push", must_not="jj git fetch")
