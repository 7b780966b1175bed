"""System package managers. Refreshing the list of packages is a download, and no effect."""

from shellguard.analysis.call import Call
from shellguard.analysis.effects.verbs import ALWAYS, Verbs, may_write, report, rule, tool
from shellguard.analysis.options import read_options

DOES = "changes the installed packages"

tool(
    "apt apt-get apt-cache aptitude apt-mark nala",
    Verbs(
        "system",
        DOES,
        "install|reinstall|remove|purge|auto*remove|autopurge|*upgrade|build-dep|satisfy|hold|unhold|auto|manual",
        reads="list|show*|search|policy|depends|rdepends|why",
        destroys="purge|autopurge, * --purge",
        harmless="-a --installed --names-only --upgradable",
        options="-o|--option= -t|--target-release= -c=",
        dry_run="-s|--simulate|--dry-run|--just-print|--no-act --print-uris -d|--download-only",
    ),
    must="apt-get -qy remove jq",
    loses="apt-get purge postgresql",
    must_not="apt-get install --simulate jq",
)
tool(
    "dnf yum microdnf tdnf zypper rpm-ostree",
    Verbs(
        "system",
        DOES,
        """install|in|add|reinstall|localinstall|groupinstall|remove|rm|del|delete|erase|autoremove
        |upgrade|update|up|dup|downgrade|distro-sync|dist-upgrade|patch|swap|addrepo|ar, group|module install
        |remove|enable|disable,
        history undo|rollback, config-manager --add-repo|--set-enabled|--set-disabled""",
        reads="list|info|search|se|provides|repolist",
        options="--repo= --enablerepo= --disablerepo= -X|--repository= -x|--exclude=",
        dry_run="--dry-run -s|--simulate --assumeno --downloadonly",
    ),
    must="dnf -y remove jq",
    must_not="yum check-update",
)
tool(
    "apk pkg opkg",
    Verbs(
        "system",
        DOES,
        "add|install|del|delete|remove|upgrade|fix|autoremove",
        reads="info|list|search|version",
        options="-X|--repository= -t|--virtual=",
        dry_run="--dry-run -s|--simulate",
    ),
    must="apk add jq",
    must_not="apk update",
)
tool(
    "pip pip3",
    Verbs(
        "system",
        "changes the system's own Python",
        "install|uninstall --break-system-packages",
        reads="list|show|freeze|check",
        risky="--log|--log-file|--local-log= --python=",
        harmless="-e -f -l -o --editable --exclude-editable --files --local --outdated --user",
    ),
    must="pip install --break-system-packages httpx",
    must_not="pip install httpx",
)
tool(
    "brew port snap flatpak choco winget scoop mas",
    Verbs(
        "system",
        DOES,
        """install|reinstall|uninstall|remove|rm|upgrade|refresh|revert|autoremove|cleanup|link
        |unlink|tap|untap|pin|unpin|start|stop|restart|enable|disable, bundle $, bundle
        |cask install, services start|stop|restart|run|kill""",
        reads="list|ls|info|search|find|deps|uses|leaves, services list|info",
        destroys="* --zap|--purge|--delete-data",
        harmless="--cask --formula --installed --versions",
        local="tap $, refresh --list",
        dry_run="-n|--dry-run",
    ),
    must="brew upgrade jq",
    must_not="brew services list",
)
tool(
    "dpkg dpkg-query",
    Verbs(
        "system",
        DOES,
        "-i|--install|-r|--remove|-P|--purge|--configure|--unpack|--add-architecture|--set-selections",
        reads="-l|--list|-L|--listfiles|-s|--status|-S|--search|-c|--contents|--get-selections|--print-architecture",
        destroys="-P|--purge",
        dry_run="--dry-run|--no-act|--simulate",
    ),
    must="dpkg -i app.deb",
    must_not="dpkg -l jq",
)
tool(
    "rpm",
    Verbs(
        "system",
        DOES,
        "-i|--install|-U|--upgrade|-F|-e|--erase|--import",
        reads="-q|--query",
        dry_run="--test",
        harmless="-a -f -l -p",
        risky="--pipe= -E|--eval= -D|--define=",
    ),
    must="rpm -Uvh app.rpm",
    must_not="rpm -qi jq",
)
tool(
    "add-apt-repository apt-add-repository dpkg-reconfigure emerge xbps-install xbps-remove installer",
    Verbs("system", DOES, "*", dry_run="--dry-run --list --pretend --search"),
    must="add-apt-repository universe",
    must_not="emerge --pretend jq",
)
tool(
    "nix-env nixos-rebuild darwin-rebuild apt-key softwareupdate update-alternatives alternatives",
    Verbs("system", DOES, "switch|boot|add|del, -i|--install|-e|--uninstall|-u|--upgrade|--set|--remove|--config"),
    must="nix-env -iA nixpkgs.jq",
    must_not="update-alternatives --list editor",
)
tool(
    "do-release-upgrade unattended-upgrade update-grub update-initramfs update-ca-certificates locale-gen grub-install",
    Verbs("system", "changes the installed system", ALWAYS),
    must="update-grub",
    must_not="unattended-upgrade --dry-run",
)


@rule("pacman yay paru", {"pacman -Rns jq": "system", "pacman -Ss jq": "", "pacman -Qi jq": "", "pacman -Sy": ""})
def pacman(call: Call) -> None:
    known = "-S|--sync -R|--remove -U|--upgrade -Q|--query -s|--search -i|--info -l -g -p|--print -w -u|--sysupgrade"
    options = read_options(call, known, lenient=True)
    if options.has("-Q", "--help", "-h"):
        return
    may_write(call)
    installs = (
        options.has("-S") and not options.has("-s", "-i", "-l", "-g", "-w") and (options.operands or options.has("-u"))
    )
    if (installs or options.has("-R", "-U")) and not options.has("-p"):
        report(call, "system", f"{call.program} {DOES}")
