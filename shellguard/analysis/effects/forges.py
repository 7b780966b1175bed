"""Clients of GitHub, GitLab and other services that a project writes to."""

import re

from shellguard.analysis.call import Call, Unknown
from shellguard.analysis.effects.sql_clients import standard_input
from shellguard.analysis.effects.verbs import Verbs, may_write, names_a_loss, report, rule, shown, tool
from shellguard.analysis.options import doubt_strange, read_options

FORGE = Verbs(
    "network",
    "changes the hosted project",
    """* create|new|delete*|edit|update|close|reopen|merge|comment|note|review|approve|revoke|ready
    |lock|unlock|pin|unpin|transfer|develop|upload|fork|rename|archive|unarchive|sync|set|remove|add|run|rerun
    |retry|trigger|cancel|enable|disable|rebase|revert|update-branch|item-add|item-create|item-edit|item-delete
    |item-archive|stop,
    label clone, repo deploy-key|autolink add|create|delete""",
    reads="""status|version, search *,
    pr|mr|issue|repo|run|ci|workflow|release|gist|label|secret|variable|cache|auth list|ls|view|status|diff
    |checks|watch""",
    destroys="repo sync --force, release upload --clobber",
    spares="pr update-branch",
    local="config|alias|auth|extension|ext|completion|browse *, issue develop --list",
    options="-R|--repo= --hostname=",
    risky="--web",
    harmless="""-a -A -b -B -c -l -L -s -S --assignee --author --base --branch --comments --exit-status --head --job
        --jq --label --log --log-failed --name-only --owner --search --state --status --template --workflow""",
)
API = """-X|--method= -f|--raw-field= -F|--field= -H|--header= --input= -q|--jq= -t|--template= -p|--preview= --cache=
    --hostname="""


@rule(
    "gh glab tea",
    {
        "gh -R a/b pr merge 3": "network",
        "glab mr note 3 -m done": "network",
        "gh repo delete a/b --yes": "network!",
        "gh api -X DELETE repos/a/b": "network!",
        "gh api repos/a/b/issues -f title=x": "network",
        "gh api graphql -f query='mutation { addStar }'": "network",
        "gh api graphql -f query='query { viewer { login } }'": "",
        "gh api -X GET search/issues -f q=delete": "",
        "gh pr checkout 3": "",
        "gh config set editor vim": "",
    },
)
def forge(call: Call) -> None:
    if "api" not in call.args[:1]:
        FORGE.judge(call)
        return
    options = read_options(call, API, call.args[1:], lenient=True)
    if options.has("--help"):
        return
    fields = options.values("-f", "-F")
    method = (options.value("-X") or ("POST" if fields or options.has("--input") else "GET")).upper()
    if options.operands[:1] == ["graphql"]:
        queries = [_field_text(call, field) for field in fields if field.startswith("query=")] or [None]
        if any(query is None or re.search(r"(?:\A|\}|#.{0,200}\n)\s*+mutation\b", query) for query in queries):
            loses = any(query is None or names_a_loss(query) for query in queries)
            report(call, "network", f"{call.program} api may send a GraphQL mutation", destructive=loses)
    elif method not in ("GET", "HEAD", "OPTIONS"):
        report(call, "network", f"{call.program} api sends a {shown(method)} request", destructive=method != "POST")
    doubt_strange(call, options, ("-i", "--include", "--paginate", "--silent", "--slurp", "--verbose"))
    if options.has("--cache"):
        may_write(call)


def _field_text(call: Call, field: str) -> str | None:
    text = field.partition("=")[2]
    if isinstance(field, Unknown) and text.startswith("$"):
        return None
    if text.startswith("@"):
        return standard_input(call) if text == "@-" else call.read(text[1:])
    return text


tool(
    "hub jira sentry-cli stripe",
    Verbs(
        "network",
        "changes a hosted service",
        """push|pull-request|fork|create|delete|post|trigger, * create|new|edit|update|delete|move
        |assign|finalize|upload*""",
    ),
    must="jira issue move SHOP-1 Done",
    must_not="jira issue list",
)
tool(
    "hf huggingface-cli dvc cachix",
    Verbs("network", "uploads to a hosted service", "upload*|push, repo create|delete"),
    must="dvc push",
    must_not="hf download org/model",
)
