"""docker, podman and compose. Containers reach this machine's files through mounts, so starting one is a doubt."""

from collections.abc import Sequence

from shellguard.analysis.call import Call
from shellguard.analysis.effects.doomed_volumes import removes_volumes, report_compose_down, report_removal
from shellguard.analysis.effects.inner import judge_inner, pass_on_effects
from shellguard.analysis.effects.verbs import Verbs, is_set, may_write, report, rule, shown, tool
from shellguard.analysis.options import GivenOptions, read_options

GLOBAL = """-H|--host= -c|--context|--connection= --config= -l|--log-level= --tlscacert= --tlscert= --tlskey= --url=
    -n|--namespace= --root= --runroot= --tmpdir= --volumepath= --storage-driver= --events-backend= --cgroup-manager=
    --network-config-dir="""
COMPOSE_GLOBAL = """-f|--file= -p|--project-name= --profile= --env-file= --project-directory= --ansi= --progress=
    --parallel= -H|--host= --context= --log-level="""
# Nearly every option of `run` and `exec` takes a value, so it is the others that are listed.
SWITCHES = """--rm --detach --interactive --tty --privileged --init --read-only --publish-all --no-deps --no-TTY
    --no-tty --service-ports --use-aliases --build --quiet --quiet-pull --remove-orphans --no-healthcheck --sig-proxy
    --replace --oom-kill-disable --dry-run --help --latest"""
VALUED_LETTERS = "-e= -u= -w= -v= -p= -l= -m= -h= -c= -a="

LISTS = "ls|list|ps|inspect|logs|top|stats|port|diff|history|events|info|df|show|exists|version|wait"
REMOVALS = "rm|remove|rmi|prune|stop|kill|pause|unpause|rename|update|tag|untag|commit|scale"
GROUPS = (
    "container|image|volume|network|system|builder|buildx|service|stack|swarm|node|secret|config|plugin|pod|machine"
)
DOCKER = Verbs(
    "container",
    "changes containers or images",
    f"""{REMOVALS}|run|create|start|restart|build|load|import|play, kube play|down|apply,
    {GROUPS} {REMOVALS}|run|create|start|restart|build|bake|load|import|deploy|rollback|connect|disconnect|init|join
    |leave|promote|demote|install|enable|disable|reset""",
    reads=f"$, {LISTS}|images|search, {GROUPS}|context|manifest {LISTS}|services|du",
    destroys="kube down, play kube --down",
    spares="update, image|network|builder|buildx|plugin *, container|service|node|swarm update",
    local="buildx|builder build|bake --print|--check, build --check, buildx|builder history rm|export|import",
    options="-f= -t= --format=",
    harmless="-a -l -n -s --digests --details --last --latest --no-stream --size --type --volumes",
)
REMOVAL = DOCKER._replace(remote=True)
ARCHIVE = Verbs("container", "", "", reads="*", outputs="-o|--output=", risky="--format=")
COMPOSE = Verbs(
    "container",
    "changes the project's containers",
    "up|down|start|stop|restart|kill|rm|create|build|pause|unpause|scale|watch|run|commit",
    reads="$, ps|ls|logs|top|port|images|events|version|stats|config|convert",
    destroys="up -V|--renew-anon-volumes",
    outputs="-o|--output=",
    risky="--lock-image-digests",
    harmless="-a -f -n -t --images --no-log-prefix --profiles --services --status --volumes",
)


@rule(
    "docker podman nerdctl finch",
    {
        "docker --context prod container prune": "container!",
        "docker volume rm pgdata": "container!",
        "docker image prune": "container",
        "docker restart web": "container",
        "docker exec -u root web rm -r /tmp/cache": "container!",
        "docker exec -i db psql -c 'drop table carts'": "container database!",
        "docker cp app.conf web:/etc": "container",
        "docker push example/app": "network",
        "docker cp web:/etc/app.conf .": "",
        "docker exec web cat /etc/hosts": "",
        "docker pull nginx": "",
        "docker ps --filter name=rm": "",
        "docker run --help": "",
    },
)
def docker(call: Call) -> None:
    engine = read_options(call, GLOBAL, permute=False, lenient=True)
    words = engine.operands
    bare = words[1:] if words[:1] in (["container"], ["image"], ["manifest"]) else words
    verb, rest = "".join(bare[:1]), bare[1:]
    if verb == "compose":
        _compose(call, rest, engine)
    elif verb in ("run", "exec"):
        _run_or_exec(call, verb, rest)
    elif "--help" in words:
        return
    elif removes_volumes(words):
        report_removal(call, engine)
    elif verb in ("save", "export"):
        ARCHIVE.judge(call, words)
    elif verb == "cp":
        copy(call, read_options(call, "", rest, lenient=True).operands)
    elif verb == "push":
        report(call, "network", f"{call.program} push uploads an image to a registry")
    else:
        removes = set(words[:2]) & {"rm", "rmi", "prune", "tag"} and verb not in ("build", "create", "machine", "start")
        (REMOVAL if removes else DOCKER).judge(call, words)
        if "--push" in words:
            report(call, "network", f"{call.program} build --push uploads an image to a registry")


@rule(
    "docker-compose podman-compose",
    {
        "docker-compose -f ci.yml down -v": "container!",
        "docker compose down": "container",
        "docker compose run --rm -e A=1 web rails db:migrate": "container database!",
        "docker compose -p up logs -f": "",
        "docker compose up --dry-run": "",
    },
)
def docker_compose(call: Call) -> None:
    _compose(call, call.args)


@rule("sail", {"sail artisan migrate": "database!", "sail up -d": "container", "sail ps": ""})
def sail(call: Call) -> None:
    """Laravel's front for compose."""
    may_write(call)
    if "artisan" in call.args[:1]:
        pass_on_effects(call, call.args, "in the app's container")
    else:
        _compose(call, call.args)


def _compose(call: Call, args: Sequence[str], engine: GivenOptions | None = None) -> None:
    options = read_options(call, COMPOSE_GLOBAL, args, permute=False, lenient=True)
    verb, rest = "".join(options.operands[:1]), options.operands[1:]
    later = read_options(call, "-v|--volumes --index=", rest, lenient=True)
    if is_set(options, "--dry-run --help"):
        may_write(call)
    elif verb in ("run", "exec"):
        _run_or_exec(call, verb, rest)
    elif is_set(later, "--dry-run --help"):
        may_write(call)
    elif verb == "cp":
        copy(call, later.operands)
    elif verb in ("push", "publish"):
        report(call, "network", f"compose {verb} uploads to a registry")
    elif verb == "down" and later.has("-v"):
        may_write(call)
        report_compose_down(call, engine, options)
    else:
        COMPOSE.judge(call._replace(argv=["compose", *options.operands]))


def _run_or_exec(call: Call, verb: str, args: Sequence[str]) -> None:
    options = _read_run_options(call, args)
    if is_set(options, "--help --dry-run") or not options.operands:
        return
    name, *command = options.operands
    command = command[1:] if command[:1] == ["--"] else command
    place = f"in the {shown(name)} container"
    if verb == "run":
        may_write(call)
        report(call, "container", f"{call.program} run starts a container from {shown(name) or 'an image'}")
        pass_on_effects(call, [*options.values("--entrypoint"), *command], "in a container")
    elif command:
        given = dict(word.split("=", 1) for word in options.values("-e", "--env") if "=" in word)
        given |= {"USER": user} if (user := options.value("-u", "--user")) else {}
        judge_inner(call._replace(env=given), command, "container", place, _local_container(call, name))


def _local_container(call: Call, name: str) -> str:
    """Empty if it may be on another machine, or in a project that is not the folder's own."""
    engine, *words = [*call.program.split("-"), *call.args]
    is_plain = words[0] == "exec" or words[:2] in (["container", "exec"], ["compose", "exec"])
    is_led_away = any(call.env.get(variable, "unix:")[:5] != "unix:" for variable in ("DOCKER_HOST", "CONTAINER_HOST"))
    if call.findings.remote or is_led_away or not is_plain or engine not in ("docker", "podman") or not shown(name):
        return ""
    return f"{engine}+compose+{name}" if words[0] == "compose" else f"{engine}+{name}"


def _read_run_options(call: Call, args: Sequence[str]) -> GivenOptions:
    switches = SWITCHES.split()
    valued = sorted(
        {word for word in args if word.startswith("--") and word[2:].replace("-", "").isalnum()} - {*switches}
    )
    known = " ".join([VALUED_LETTERS, *switches, *(f"{word}=" for word in valued)])
    return read_options(call, known, args, permute=False, lenient=True)


def copy(call: Call, operands: Sequence[str]) -> None:
    """`cp` between this machine and a container, in either direction."""
    destination = "".join(operands[-1:])
    if ":" in destination and not destination.startswith(("/", ".")):
        report(call, "container", f"{call.program} cp writes into a container")
    else:
        may_write(call)


tool(
    "buildah crictl ctr lxc incus colima limactl multipass vagrant virsh",
    Verbs(
        "container",
        "changes containers or virtual machines",
        """bud|build|commit|from|run|rm|rmi|rmp|prune|purge|create|launch|start|stop|stopp|restart|reload|delete|destroy
        |up|halt|suspend|resume|provision|shutdown|reboot|define|undefine, * rm|remove|delete|kill|import|restore""",
        destroys="rmp, undefine --remove-all-storage",
        options="-n|--namespace= -c|--connect=",
    ),
    must="vagrant up",
    loses="vagrant destroy -f",
    must_not="crictl ps",
)
tool(
    "skopeo crane oras regctl",
    Verbs(
        "network",
        "changes a registry",
        "push|delete|tag|attach|cp, copy * docker://*, sync, image copy|delete, tag delete",
        local="tag ls|list",
    ),
    must="skopeo copy oci:app docker://registry.example.com/app",
    must_not="skopeo copy docker://registry.example.com/app oci:app",
)
