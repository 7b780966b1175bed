"""Users, mounts, disks, firewalls and the settings of this machine."""

from shellguard.analysis.call import Call
from shellguard.analysis.effects.verbs import ALWAYS, Verbs, asks_help, may_write, report, rule, tool
from shellguard.analysis.options import read_options

FIREWALL = "changes the firewall"
NETWORK = "changes the network settings"
DISK = Verbs(
    "system", "changes a disk", "/dev/*, * -n|-L", local="* print, * * print", dry_run="-l|--list --no-act --dump"
)

tool(
    "userdel deluser",
    Verbs("system", "changes users or groups", ALWAYS, destroys="-r|--remove|--remove-home|--remove-all-files"),
    must="userdel guest",
    loses="userdel -r guest",
    must_not="userdel --help",
)
tool(
    "useradd usermod adduser groupadd groupdel groupmod addgroup delgroup gpasswd chpasswd newusers",
    Verbs("system", "changes users or groups", ALWAYS, local="$ -D"),
    must="useradd guest",
    must_not="useradd --help",
)
tool(
    "passwd chage chsh chfn smbpasswd",
    Verbs("system", "changes an account", ALWAYS, dry_run="-S|--status --list --list-shells"),
    must="passwd -l guest",
    must_not="passwd -S guest",
)
tool(
    "mount umount swapon swapoff fusermount fusermount3 sshfs mount.cifs mount.nfs losetup",
    Verbs(
        "system",
        "changes what is mounted",
        "*, $ -a|--all",
        reads="$",
        harmless="-l",
        options="-t|--types= -o|--options=",
        dry_run="--fake --show --list",
    ),
    must="mount -o remount,ro /srv",
    must_not="mount -t ext4",
)
tool("tune2fs vgcreate lvcreate lvextend", DISK, must="lvextend -L +1G data/home", must_not="tune2fs -l /dev/sdz")
tool(
    "fdisk sfdisk sgdisk parted resize2fs pvcreate lvremove",
    DISK._replace(destroys=ALWAYS),
    loses="parted /dev/sdz mklabel gpt",
    must_not="fdisk -l /dev/sdz",
)
tool(
    "zfs zpool diskutil cryptsetup hdiutil",
    Verbs(
        "system",
        "changes a disk",
        """create|destroy|rollback|snapshot|set|add|remove|attach|detach|mount*|u*mount*|erase*
        |eject|open|close|luksF*|luksO*""",
        reads="list|status|get|info",
        destroys="destroy|rollback|erase*|luksF*",
        dry_run="-n",
    ),
    loses="zfs destroy tank/old",
    must_not="zpool status",
)
tool(
    "iptables ip6tables iptables-nft iptables-legacy ebtables",
    Verbs(
        "system",
        FIREWALL,
        "-A|-I|-D|-R|-F|-X|-N|-P|-Z|--append|--insert|--delete|--replace|--flush|--new-chain|--delete-chain|--policy",
        reads="-L|--list|-S|--list-rules|-C|--check",
        harmless="-d -i -j -m -n -o -p -s -t --dport --sport --line-numbers --numeric",
        remote=True,
    ),
    must="iptables -t nat -F",
    must_not="iptables -nvL",
)
tool(
    "iptables-restore ip6tables-restore ifup ifdown dhclient modprobe rmmod insmod setenforce setsebool",
    Verbs("system", "changes the running system", ALWAYS, dry_run="--dry-run --test --show-depends"),
    must="modprobe -r pcspkr",
    must_not="iptables-restore --test",
)
tool(
    "ufw nft ipset",
    Verbs(
        "system",
        FIREWALL,
        """allow|deny|reject|limit|delete|insert|enable|disable|reset|reload|default|route|add
        |flush|create|destroy, $ -f""",
        reads="status|list|show|version",
        options="-f|--file=",
        dry_run="--dry-run -c|--check",
    ),
    must="ufw allow 22/tcp",
    must_not="nft list ruleset",
)
tool(
    "ip route tc nmcli netplan wg-quick tailscale",
    Verbs(
        "system",
        NETWORK,
        """add|del|delete|apply|up|down, * add|del|delete|set|change|replace|flush|up|down|modify
        |on|off, * * on|off|connect""",
        reads="$, a|addr|address|l|link|r|route|n|neigh|rule|status $, * show|list|get|status",
        local="file get *",
        risky="-batch=",
        harmless="-4 -6 -b -r -c -d -j -o -s -brief",
    ),
    must="ip link set eth0 down",
    must_not="ip -br addr show",
)
tool(
    "ifconfig",
    Verbs("system", NETWORK, "* *", reads="$, * $, * inet|inet6 $", remote=True, harmless="-a"),
    must="ifconfig eth0 down",
    must_not="ifconfig eth0",
)
tool(
    "hostnamectl timedatectl localectl loginctl",
    Verbs(
        "system",
        "changes this machine's settings",
        "set-*|*able-linger|terminate-*|kill-*, hostname *",
        reads="$, status|show*|list-*|timesync-status",
    ),
    must="timedatectl set-timezone UTC",
    must_not="hostnamectl status",
)
tool(
    "defaults gsettings dconf",
    Verbs(
        "system",
        "changes the desktop's settings",
        "write|delete|set|reset*|load|import",
        reads="read*|get|list*",
        destroys="delete|reset*",
    ),
    must="defaults write com.example.app a 1",
    must_not="defaults read com.example.app",
)
tool(
    "a2enmod a2dismod a2ensite a2dissite",
    Verbs("system", "changes the web server's settings", "*"),
    must="a2enmod ssl",
    must_not="a2enmod --help",
)


@rule("firewall-cmd", {"firewall-cmd --add-port=80/tcp": "system", "firewall-cmd --zone=public --list-all": ""})
def firewall_cmd(call: Call) -> None:
    changes = (
        "--add",
        "--remove",
        "--set",
        "--change",
        "--new",
        "--delete",
        "--re",
        "--complete",
        "--run",
        "--panic-o",
    )
    may_write(call)
    if any(word.startswith(changes) for word in call.args) and "--help" not in call.args:
        report(call, "system", f"firewall-cmd {FIREWALL}")


@rule("sysctl", {"sysctl vm.swappiness=10": "system", "sysctl -p": "system", "sysctl -n hw.ncpu": ""})
def sysctl(call: Call) -> None:
    options = read_options(call, "-w|--write -p|--load=? --system", lenient=True)
    sets = options.has("-w", "-p", "--system") or any("=" in word for word in options.operands)
    if sets and not asks_help(call, options):
        report(call, "system", "sysctl changes the kernel's settings")
