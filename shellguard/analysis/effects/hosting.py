"""Hosting platforms."""

from shellguard.analysis.call import Call
from shellguard.analysis.effects.inner import pass_on_effects
from shellguard.analysis.effects.sql_clients import PSQL, judge_sql
from shellguard.analysis.effects.verbs import ALWAYS, Verbs, asks_help, may_write, report, rule, tool

DOES = "changes the hosted app"
EDITS = """create|destroy|delete|remove|rm|add|set|unset|put|update|import|scale|restart|stop|start|kill|attach|detach
    |deploy|rollback|promote|push|upload|enable|disable|rename|reset|restore|clone|suspend|resume|bulk"""
HEROKU = Verbs(
    "cloud",
    DOES,
    f"""{EDITS}|run|run:detached|*:on|*:off|*:release|*:capture|*:resize|*:copy|*:upgrade|*:purge
    |{"|".join(f"*:{verb.strip()}" for verb in EDITS.split("|"))}""",
    reads="logs|ps|apps|config|config:get|releases|status|addons|domains|*:info|*:list",
    destroys="pg:copy|pg:push",
    harmless="-n -t --num",
    local="git:*|plugins:*|update|local*",
    options="-a|--app= -r|--remote=",
)
VERCEL = Verbs(
    "cloud",
    DOES,
    f"$, .|./*|deploy|redeploy|remove|rm|promote|rollback, alias * *, * {EDITS}",
    local="ls|list|logs|inspect|pull|link|dev|build|init|telemetry *, promote|rollback status, alias ls|list *",
    options="-t|--token= -S|--scope= --cwd= -e|--env= -b|--build-env= -m|--meta= --target= -A|--local-config=",
    dry_run="--dry-run -v",
)
WRANGLER = Verbs(
    "cloud",
    DOES,
    f"deploy|publish|delete|rollback, * {EDITS}|publish, * * {EDITS}|apply",
    local="init|generate|dev|tail *",
    options="-e|--env= -c|--config= --command= --file=",
    dry_run="--dry-run --local",
)


@rule("heroku", {"heroku ps:scale web=0": "cloud", "heroku pg:psql -c 'drop table t'": "database!", "heroku ps": ""})
def heroku(call: Call) -> None:
    options = HEROKU.read(call)
    verb = "".join(options.operands[:1])
    if verb in ("pg:psql", "psql"):
        PSQL._replace(names_database=False, harmless="").judge(call)
        return
    HEROKU.judge(call)
    if verb == "run" and not options.has("--help"):
        pass_on_effects(call, options.operands[1:], "on Heroku")


@rule("wrangler", {"wrangler kv key put a b": "cloud", "wrangler d1 execute db --command 'select 1' --remote": ""})
def wrangler(call: Call) -> None:
    options = WRANGLER.read(call)
    if options.operands[:2] != ["d1", "execute"]:
        WRANGLER.judge(call)
        return
    may_write(call)
    if options.has("--remote"):
        judge_sql(call, options.value("--command") or call.read(options.value("--file") or ""), "other")


@rule("supabase", {"supabase db push": "database!", "supabase functions deploy": "cloud", "supabase db diff": ""})
def supabase(call: Call) -> None:
    Verbs("database", "changes the database", "db push|reset, migration up|down|repair", destroys=ALWAYS).judge(call)
    Verbs("container", "changes the local stack", "start|stop", destroys="stop --no-backup").judge(call)
    Verbs("cloud", DOES, f"functions|secrets|projects|branches|storage|config {EDITS}").judge(call)


@rule("surge gh-pages", {"gh-pages -d dist": "network", "surge list": ""})
def static_site(call: Call) -> None:
    options = VERCEL.read(call)
    may_write(call)
    if not asks_help(call, options) and not {"list", "whoami", "login", "logout", "--no-push"} & set(call.args):
        report(call, "network", f"{call.program} publishes a site")


tool("vercel vc", VERCEL, must="vercel --prod", must_not="vercel env pull")
tool(
    "fly flyctl",
    Verbs(
        "cloud",
        DOES,
        f"deploy|launch|destroy|restart, scale count|vm|memory, * {EDITS}|run|extend|allocate-*|release|failover",
        reads="status|logs, * list|show|status",
        local="version|agent|auth|settings *",
        options="-a|--app= -c|--config= -t|--access-token=",
        dry_run="--build-only --no-deploy",
    ),
    must="fly -a shop scale count 0",
    must_not="fly scale show",
)
tool(
    "netlify netlify-cli ntl firebase firebase-tools",
    Verbs(
        "cloud",
        DOES,
        """deploy|*:deploy|*:set|*:unset|*:import|*:create|*:delete|*:remove|*:update|*:push
        |*:disable|*:clone|*:distribute""",
        options="-P|--project= --token= --auth=",
    ),
    must="firebase -P shop deploy --only hosting",
    must_not="netlify env:list",
)
tool(
    "railway render koyeb dokku cf modal eas deployctl convex pscale neonctl turso",
    Verbs(
        "cloud",
        DOES,
        f"up|down|deploy|redeploy|push|submit|delete|restage|scale|set-env, variables --set, * {EDITS}",
        local="run|config|context|auth|token|profile *",
    ),
    must="railway up",
    must_not="railway logs",
)
