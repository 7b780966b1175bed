"""Signals, services and the running state of this machine."""

import shlex

from shellguard.analysis.call import Call, Unknown, could_be_flag
from shellguard.analysis.effects.verbs import ALWAYS, Verbs, may_write, report, rule, shown, tool
from shellguard.model.plan import Ref

SIGNAL_QUERIES = frozenset({"-0", "-l", "-L", "--list", "--table", "--help", "--version", "-V", "--signal=0", "-s0"})


@rule(
    "kill pkill killall skill killall5 xkill kill-port fkill",
    {"kill -9 4821": "system", "pkill -f worker": "system", "kill -s 0 4821": "", "kill -l": "", "pkill -0 nginx": ""},
)
def kill(call: Call) -> None:
    args = list(call.args)
    if SIGNAL_QUERIES.intersection(args) or args[:2] in (["-s", "0"], ["-n", "0"], ["--signal", "0"]):
        return
    whom = shown(args[-1]) if args and not args[-1].startswith("-") else ""
    target = "processes" if not whom else f"process {whom}" if whom.isdigit() else f"processes matching {whom}"
    report(call, "system", f"{call.program} signals {target}")


tool(
    "fuser",
    Verbs("system", "signals processes", "* -k|--kill", reads=ALWAYS, remote=True, harmless="-m -n -s -u -9"),
    must="fuser -k 80/tcp",
    must_not="fuser -v 80/tcp",
)
tool(
    "systemctl",
    Verbs(
        "system",
        "changes the state of services",
        """start|stop|restart|reload*|try-*|kill|enable|disable|reenable|mask|unmask|isolate|daemon-*|reset-failed|edit
        |set-*|unset-*|link|preset*|revert|clean|freeze|thaw|reboot|poweroff|halt|suspend|hibernate|rescue|kexec""",
        reads="$, status|show*|cat|list-*|is-*|get-default",
        options="-H|--host= -M|--machine= -t|--type= -p|--property= -s|--signal= -n|--lines= -o|--output= --state=",
        harmless="-a -l --failed --full --no-legend --plain --system --user --value",
    ),
    must="systemctl --user restart sync",
    must_not="systemctl list-units --state failed",
)
tool(
    "service rc-service invoke-rc.d",
    Verbs(
        "system",
        "changes the state of a service",
        "* start|stop|restart|reload|force-reload|try-restart",
        reads="* status, --status-all",
    ),
    must="service nginx reload",
    must_not="service nginx status",
)
tool(
    "launchctl supervisorctl pm2 forever sv monit initctl apachectl apache2ctl caddy pg_ctl pg_ctlcluster mysql.server",
    Verbs(
        "system",
        "changes the state of a service",
        """start|stop|stopall|restart|reload|graceful*|load|unload|bootstrap|bootout|kickstart|kill
        |enable|disable|remove|delete|update|shutdown|signal|scale|promote|up|down|setenv|startup, * * start|stop
        |restart|reload""",
        reads="status|list|ls|print|jlist|pid",
        options="-c|--configuration= -D|--pgdata= -l= -m= -o= -s=",
    ),
    must="pm2 restart api",
    must_not="supervisorctl status",
)
tool(
    "update-rc.d chkconfig rc-update",
    Verbs("system", "changes which services start", "add|del, * enable|disable|defaults|remove|on|off, --add|--del"),
    must="chkconfig nginx on",
    must_not="chkconfig --list",
)
tool(
    "nginx",
    Verbs("system", "starts or signals the server", "$", reads="$ -t|-T|-v|-V", options="-s= -c= -g= -p= -e="),
    must="nginx -s reload",
    must_not="nginx -t",
)
tool(
    "journalctl",
    Verbs(
        "system",
        "discards the system's logs",
        "$ --vacuum-time|--vacuum-size|--vacuum-files|--rotate",
        reads=ALWAYS,
        destroys="--vacuum-time|--vacuum-size|--vacuum-files",
        options="--vacuum-time= --vacuum-size= --vacuum-files= -u|--unit=",
        risky="--cursor-file= --setup-keys --update-catalog",
        harmless="-b -e -f -g -k -n -o -p -r -S -t -U -x --boot --disk-usage --grep --lines --output --priority --user",
    ),
    loses="journalctl --vacuum-size 1G",
    must_not="journalctl -fu nginx",
)
tool(
    "dmesg",
    Verbs(
        "system",
        "clears the kernel's log",
        "$ -c|-C|--clear|--read-clear",
        reads=ALWAYS,
        remote=True,
        harmless="-H -k -l -T -w -x",
    ),
    must="dmesg -C",
    must_not="dmesg -T",
)
tool(
    "nvidia-smi",
    Verbs(
        "system",
        "changes a GPU's settings",
        "$ -r|--gpu-reset|-pm|-pl|-lgc",
        reads="$",
        options="-i= -d= -l= -pm= -pl= -lgc=",
        outputs="-f|--filename=",
        harmless="-L --list-gpus --query-gpu --query-compute-apps",
    ),
    must="nvidia-smi -pl 200",
    must_not="nvidia-smi -L",
)
tool(
    "tmux",
    Verbs(
        "system", "ends the programs in a terminal", "kill-*", reads="ls|list-*|has-session $", options="-t= -L= -S="
    ),
    must="tmux kill-session -t dev",
    must_not="tmux ls",
)
tool(
    "renice",
    Verbs("system", "changes the priority of processes", "*", remote=True, harmless="-g -n -p -u"),
    must="renice 5 -p 4821",
    must_not="renice --help",
)


@rule("reboot shutdown poweroff halt telinit", {"shutdown now -h": "system", "shutdown --show": ""})
def shutdown(call: Call) -> None:
    if not {"--help", "--show", "-k"}.intersection(call.args):
        report(call, "system", f"{call.program} stops or restarts this machine")


tool("init", Verbs("system", "changes the run level", "0|1|2|3|4|5|6"), must="init 6", must_not="init --version")


@rule("crontab", {"crontab -r": "system!", "crontab jobs.txt": "system!", "crontab -u app -l": ""})
def crontab(call: Call) -> None:
    options = Verbs("system", "", "", options="-u= -c=").read(call)
    if not options.has("-l", "-T", "-n", "-V", "-h", "--help"):
        # busybox takes the folder of the tables from -c.
        choice = [
            w for name, value in options.flags if name in ("-u", "-c") for w in (name, _chosen(call, name, value))
        ]
        is_known = all(choice) and not call.findings.privileged and not any(map(could_be_flag, call.args))
        report(
            call,
            "system",
            f"crontab {'removes' if options.has('-r') else 'replaces'} the scheduled jobs",
            destructive=True,
            ref=Ref("crontab", shlex.join(["crontab", *choice])) if is_known else None,
        )
    if options.has("-e"):
        may_write(call)


def _chosen(call: Call, option: str, value: str) -> str:
    return "" if isinstance(value, Unknown) else (call.path(value) or "") if option == "-c" else value


tool(
    "at batch atrm systemd-run",
    Verbs("system", "changes the scheduled jobs", ALWAYS, dry_run="-l"),
    must="at now + 1 hour",
    must_not="at -l",
)
