"""Language tools that start another program. They may install or import anything, so each is also a doubt."""

from collections.abc import Sequence

from shellguard.analysis.call import Call, part_of
from shellguard.analysis.options import read_options
from shellguard.analysis.places import base_name, exists
from shellguard.analysis.rules import ask_effects
from shellguard.analysis.rules.rule import rule

_NODE = "-p|--package= -c|--call= -w|--workspace= -C|--dir|--cwd|--prefix= -F|--filter= --registry= --cache="
_PNPM = "--package= -C|--dir|--cwd|--prefix= -F|--filter= --registry="
_UV = """--with|-w= --with-editable= --with-requirements= --from= -p|--python= --project= -C|--directory= --package=
    --extra= --group= --only-group= --no-group= --env-file= --index= --index-url= --spec= --config-file="""
_CONDA = "-n|--name= -p|--prefix= --cwd= -e|--environment="
# Each program's options that take a value, and the verbs after which a command follows.
_RUNNERS = {
    "npx": (_NODE, ("",)),
    "bunx": (_NODE, ("",)),
    "pnpx": (_NODE, ("",)),
    "uvx": (_UV, ("",)),
    "npm": (_NODE, ("exec", "x")),
    "pnpm": (_PNPM, ("exec", "dlx")),
    "yarn": (_PNPM, ("exec", "dlx", "run")),
    "bun": (_PNPM, ("x",)),
    "uv": (_UV, ("run", "tool run")),
    "pipx": (_UV, ("run",)),
    "poetry": (_UV, ("run",)),
    "pipenv": (_UV, ("run",)),
    "pdm": (_UV, ("run",)),
    "hatch": (_CONDA, ("run",)),
    "conda": (_CONDA, ("run",)),
    "mamba": (_CONDA, ("run",)),
    "micromamba": (_CONDA, ("run",)),
    "bundle": ("--gemfile=", ("exec",)),
    "dotenv": ("-e= -f= -v= -c=", ("run", "")),
    "cross-env": ("", ("",)),
    "xvfb-run": ("-n= -s= -f= -e= -p= -w=", ("",)),
}
# pnpm, yarn and bun take any other word for an installed tool.
_OWN_VERBS = """add audit bin build cache config create dedupe deploy env fetch i import info init install link list
    login logout ls npm outdated pack patch prune publish rebuild remove rm run set start store test un uninstall unlink
    unpublish up update upgrade version why workspace workspaces"""
_MODULE_PROGRAMS = {"django": "django-admin", "httpie": "http"}


@rule(
    "npx bunx pnpx uvx npm pnpm yarn bun uv pipx poetry pipenv pdm hatch conda mamba micromamba bundle dotenv"
    " cross-env xvfb-run",
    doubts=["npx rimraf src", "uv run --with x cat a.txt", "yarn build", "npm install"],
    effects={
        "npx --yes prisma@5 migrate reset": "database!",
        "pnpm --filter api prisma migrate deploy": "database!",
        "uv run --env-file .env python manage.py migrate": "database!",
        "bundle exec rake db:drop": "database!",
        "npm exec -c 'git push'": "network",
        "pnpm -r publish": "network",
        "poetry run alembic history": "",
        "uv add httpie": "",
    },
)
def runner(call: Call) -> None:
    known, verbs = _RUNNERS[call.program]
    outer = read_options(call, known, permute=False, lenient=True)
    words = outer.operands
    verb = next((verb.split() for verb in verbs if words[: len(verb.split())] == verb.split()), None)
    if verb is None and call.program in ("pnpm", "yarn", "bun") and words and words[0] not in _OWN_VERBS.split():
        verb = []
    if verb is None:
        ask_effects(call)
        return
    call.doubt(f"{' '.join([call.program, *verb])} may install or run anything")
    inner = read_options(call, known, words[len(verb) :], permute=False, lenient=True)
    for options in (outer, inner):
        if folder := options.value("-C", "--cwd"):
            call = call.inside(folder)
        if known == _NODE and (line := options.value("-c")):
            call.run_line(line)
    command = inner.operands
    if command and "=" in command[0].replace("==", ""):
        call.run(["env", *command])
    elif command:
        call.run([_without_version(command[0]), *_without_separator(call, command[1:])])


def _without_version(package: str) -> str:
    """`prisma@5`, `@scope/tool@1` and `alembic==1.13` run `prisma`, `tool` and `alembic`."""
    name = base_name(package) if package.startswith("@") else package
    return part_of(package, name.partition("@")[0].partition("==")[0])


def _without_separator(call: Call, args: Sequence[str]) -> Sequence[str]:
    return args[1:] if call.program == "npm" and list(args[:1]) == ["--"] else args


@rule(
    "python pypy",
    reads=["python3 --version", "echo {} | python3 -m json.tool --sort-keys"],
    doubts=["python3 -c pass", "python3.11 x.py", "python3 -m pytest", "python3 -m json.tool a.txt b.txt"],
    effects={
        "python -u src/manage.py migrate": "database!",
        "python3 -m alembic upgrade head": "database!",
        "python -m twine upload dist/x.whl": "network",
        "python manage.py showmigrations": "",
    },
)
def python(call: Call) -> None:
    if list(call.args) in (["-V"], ["--version"]):
        return
    # Everything after `-m MODULE` is the module's.
    end = call.args.index("-m") + 2 if "-m" in call.args else len(call.args)
    options = read_options(call, "-m= -c= -W= -X=", call.args[:end], permute=False, lenient=True)
    words = [*options.operands, *call.args[end:]]
    module = options.value("-m")
    if module == "json.tool" and not options.has("-c", "-i") and _only_prints_json(call, words):
        return
    call.doubt(f"{call.program} may change any file")
    if options.has("-c"):
        return
    if module:
        call.run([_MODULE_PROGRAMS.get(module, module), *words])
    elif words and base_name(words[0]) in ("manage.py", "django-admin.py"):
        call.run(["manage.py", *words[1:]])


def _only_prints_json(call: Call, args: Sequence[str]) -> bool:
    known = "--sort-keys --no-ensure-ascii --json-lines --indent= --tab --no-indent --compact"
    options = read_options(call, known, args, lenient=True)
    shadowed = exists(call, "json.py") or exists(call, "json/__init__.py") or "PYTHONPATH" in call.env
    return len(options.operands) < 2 and not options.strange and not shadowed


@rule(
    "php",
    doubts=["php build.php"],
    effects={"php -d memory_limit=1G artisan migrate:fresh": "database!", "php artisan route:list": ""},
)
def php(call: Call) -> None:
    if list(call.args) in (["-v"], ["--version"]):
        return
    call.doubt("php may change any file")
    words = read_options(call, "-d= -c= -r=", permute=False, lenient=True).operands
    if words and base_name(words[0]) in ("artisan", "console"):
        call.run([base_name(words[0]), *words[1:]])
