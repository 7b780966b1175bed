"""Package managers and build tools, as far as they publish or migrate. Whatever else they do is a doubt."""

import json
import re

from shellguard.analysis.call import Call, Findings
from shellguard.analysis.effects.verbs import ALWAYS, Verbs, match, may_write, report, rule, shown, tidy, tool

DOES = "changes what the registry offers"
DOTNET = Verbs("network", DOES, "nuget push|delete")
# Build tasks by name, with or without a prefix that names their project or plugin.
TASKS = {
    "network": r"deploy|deploy:deploy(?:-file)?|release:perform|jib|jib:build|publish(?!\w*Local)\w*|uploadArchives",
    "database": r"""(?x)flyway:?(?i:migrate|clean|repair|baseline|undo)
        |liquibase:?(?i:update|rollback|dropAll)""",
}
NPM = Verbs(
    "network",
    DOES,
    """publish|unpublish|deprecate|undeprecate, npm publish, workspace * publish, workspace * npm publish,
    workspaces foreach npm publish, dist-tag|dist-tags|tag|owner|team add|rm|remove|set|create|destroy,
    access public|restricted|set|grant|revoke, token create|revoke""",
    spares="dist-tag|dist-tags|tag|owner|team|token *",
    options="""-w|--workspace= -F|--filter= -C|--dir= --prefix= --cwd= --registry= --tag= --access= --otp=
        --loglevel= --userconfig=""",
)
CARGO = Verbs(
    "network",
    DOES,
    "publish|yank, +* publish|yank, owner --add|--remove|-a|-r, release --execute|-x",
    spares="owner",
    options="--config= --manifest-path= -Z= -p|--package= --color=",
    dry_run="-n|--dry-run",
)

tool(
    "uv poetry pdm hatch flit rye maturin twine deno jsr lerna changeset vsce ovsx dart flutter nuget anaconda conan",
    Verbs(
        "network",
        DOES,
        "publish|unpublish|upload|push, pub publish",
        options="-C|--directory= --project= -r|--repository=",
    ),
    must="twine upload dist/a.whl",
    must_not="twine check dist/a.whl",
)
tool(
    "gem pod ansible-galaxy cabal",
    Verbs("network", DOES, "push|yank|upload, owner --add|--remove|-a|-r, trunk|repo push, collection publish"),
    must="gem yank widget -v 1.0",
    must_not="gem build widget.gemspec",
)
tool(
    "semantic-release release-it np",
    Verbs("network", "publishes a release", "$, publish|major|minor|patch", dry_run="-d|--dry-run --noop --preview"),
    must="semantic-release",
    must_not="release-it minor --dry-run",
)
tool(
    "goreleaser mkdocs",
    Verbs("network", "publishes a release", "release|gh-deploy", dry_run="--snapshot --skip-publish"),
    must="mkdocs gh-deploy",
    must_not="goreleaser release --snapshot",
)
tool("dput codecov coveralls", Verbs("network", "uploads", ALWAYS), must="dput ppa a.changes", must_not="dput --help")


@rule(
    "mvn mvnw gradle gradlew sbt lein",
    {
        "mvn clean deploy": "network",
        "gradlew :lib:publish": "network",
        "mvn flyway:migrate": "database!",
        "gradle publishToMavenLocal": "",
        "gradle build -x publish": "",
    },
)
def build_tool(call: Call) -> None:
    may_write(call)
    options = Verbs("network", "", "", options="-x|--exclude-task= -p= -pl= -P= -D= -f= -s= --task=").read(call)
    if options.has("--dry-run", "-m", "--help", "-h"):
        return
    for task in options.operands:
        name = task.rpartition(":")[2] if call.program.startswith("gradle") else task
        if re.fullmatch(TASKS["network"], name):
            report(call, "network", f"{call.program} {name} publishes to a repository")
        elif re.fullmatch(TASKS["database"], name):
            report(call, "database", f"{call.program} {name} changes the database", destructive=True)


@rule(
    "dotnet dotnet-ef",
    {"dotnet nuget push a.nupkg": "network", "dotnet ef database drop": "database!", "dotnet publish": ""},
)
def dotnet(call: Call) -> None:
    DOTNET.judge(call)
    Verbs("database", "changes the database", "ef database update|drop, database update|drop").judge(call)


@rule(
    "npm pnpm yarn bun",
    {
        "npm dist-tag add widget@1.0.0 latest": "network",
        "npm unpublish widget": "network!",
        "npm publish --dry-run": "",
    },
)
def npm(call: Call) -> None:
    NPM.judge(call)
    options = NPM.read(call)
    if match("run|run-script *", options) and not options.has("--help", "-w", "-F", "-C", "--prefix", "--cwd"):
        name = options.operands[1]
        # Its effects are on this machine's services, but its files are left to the snapshot.
        script = call._replace(findings=Findings(call.findings.declared))
        script.findings.privileged = call.findings.privileged
        script.run_line(_package_script(call, name))
        for effect in script.findings.effects:
            reason = tidy(call, f"{effect.reason} (in the {shown(name)} script)")
            call.findings.effect(effect._replace(reason=reason, command=call.words, carrier=""))


def _package_script(call: Call, name: str) -> str:
    try:
        script = json.loads((call.read("package.json") or "").removeprefix("\ufeff"))["scripts"][name]
    except (ValueError, LookupError, TypeError, RecursionError):
        return ""
    return script if isinstance(script, str) else ""


@rule("cargo", {"cargo +nightly publish": "network", "cargo sqlx database drop": "database!", "cargo package": ""})
def cargo(call: Call) -> None:
    CARGO.judge(call)
    if "sqlx" in call.args[:1]:
        call.run(call.args)
