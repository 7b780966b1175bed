"""Web frameworks, each with its migrations and its console. They run the project's code, so they are opaque."""

import itertools

from shellguard.analysis.call import Call
from shellguard.analysis.effects.consoles import judge_code
from shellguard.analysis.effects.migrations import MIGRATES, migrations
from shellguard.analysis.effects.sql_clients import judge_sql, standard_input
from shellguard.analysis.effects.verbs import asks_help, may_write, report, rule
from shellguard.analysis.options import read_options

DJANGO = migrations(
    """migrate|migrate_schemas|flush|loaddata|createsuperuser|changepassword|createcachetable|clearsessions|reset_db
    |reset_schema|remove_stale_contenttypes""",
    options="--settings= --pythonpath=",
    dry_run="--plan --check --dry-run",
)
RAKE = migrations(
    """** db:migrate*|db:rollback*|db:drop*|db:create*|db:seed*|db:setup*|db:reset*|db:prepare|db:purge*|db:forward
    |db:schema:load*|db:structure:load|db:fixtures:load|db:truncate_all|db:test:prepare
    |db:environment:set|data:migrate""",
    options="-f|--rakefile= -C=",
    dry_run="-n|--dry-run -T|--tasks -D|--describe -W|--where",
)
FLASK = migrations("db upgrade|downgrade|stamp|reset|clean", options="-A|--app= -e=", dry_run="--sql --dry-run")
ARTISAN = migrations(
    """migrate|migrate:fresh|migrate:refresh|migrate:reset|migrate:rollback|migrate:install|db:seed|db:wipe
        |model:prune|queue:clear|queue:flush|queue:retry""",
    dry_run="--pretend",
)
SYMFONY = migrations(
    """** *migrations:migrate|*migrations:execute|d:m:m|*:database:create|*:database:drop|*:fixtures:load
        |*:schema:create|*:schema:drop, ** *:schema:update --force""",
    dry_run="--dry-run --dump-sql",
)
CMS = migrations(
    """db import|reset|drop|create|clean|optimize|repair, search-replace, core update-db|install, updb|updatedb|cim
        |config:import|sql:drop|sql-drop|sql:sync, option|user|post|term|comment create|add|update|delete"""
)


@rule(
    "manage.py django-admin django django-admin.py",
    {
        "manage.py flush --no-input": "database!",
        "manage.py createsuperuser": "database",
        "manage.py dbshell < unseen.sql": "database!",
        "manage.py shell -c 'Cart.objects.filter(paid=False).delete()'": "database!",
        "manage.py shell <<< 'cursor.execute(\"truncate carts\")'": "database!",
        "manage.py shell --command='Cart.objects.create()'": "database",
        "manage.py shell -c 'print(Cart.objects.first().updated_at, \".delete()\")'": "",
        "manage.py migrate --plan": "",
        "django-admin makemigrations": "",
    },
)
def django(call: Call) -> None:
    DJANGO.judge(call)
    options = DJANGO.read(call)
    if options.operands[:1] in (["shell"], ["shell_plus"]):
        given = read_options(call, "-c|--command=", lenient=True).values("-c")
        judge_code(call, f"{call.program} shell", given or [standard_input(call)])
    if options.operands[:1] == ["dbshell"] and not asks_help(call, options):
        texts: list[str | None] = [
            text for flag, text in zip(call.args, call.args[1:], strict=False) if flag in ("-c", "-e")
        ]
        for text in texts or [standard_input(call)]:
            judge_sql(call, text, "postgres")


@rule(
    "rails rake",
    {
        "rake assets:clean db:migrate": "database!",
        "rake release": "network",
        "rails runner 'Cart.stale.delete_all'": "database!",
        "rails r 'Cart.find_each(&:destroy)'": "database!",
        "echo 'Cart.first.update!(paid: true)' | rails console": "database!",
        "rails runner 'Cart.connection.execute \"delete from carts\"'": "database!",
        "rails dbconsole <<< 'drop table carts'": "database!",
        "echo Cart.delete_all | rails console --sandbox": "",
        "rails runner 'File.delete(path); puts Log.where(action: :delete).count'": "",
        "rails runner 'puts Cart.count'": "",
        "rails db:migrate:status": "",
        "rake -T db:drop": "",
    },
)
def rake(call: Call) -> None:
    RAKE.judge(call, [word for word in call.args if not word.startswith("db:migrate:status")])
    options = read_options(call, "-e|--environment= -s|--sandbox", lenient=True)
    verb, *words = options.operands or [""]
    if verb in ("runner", "r"):
        code = [standard_input(call) if word == "-" else call.read(word) or word for word in words[:1]]
        judge_code(call, "rails runner", code)
    elif verb in ("console", "c") and not options.has("-s"):
        judge_code(call, "rails console", [standard_input(call)])
    elif verb in ("dbconsole", "db") and not asks_help(call, options):
        judge_sql(call, standard_input(call), "postgres")
    if list(call.args) == ["release"]:
        report(call, "network", "rake release publishes the gem")


@rule("mix", {"mix do compile, ecto.reset": "database!", "mix hex.publish": "network", "mix ecto.migrations": ""})
def mix(call: Call) -> None:
    may_write(call)
    if {"help", "--help", "--dry-run"} & set(call.args):
        return
    if "run" in call.args[:1] or "eval" in call.args[:1]:
        judge_code(call, "mix run", call.args[1:])
    for task in (word.rstrip(",") for word in call.args):
        family, _, verb = task.partition(".")
        if family in ("ecto", "ash") and verb in ("migrate", "rollback", "create", "drop", "reset", "setup", "load"):
            report(call, "database", f"mix {task} {MIGRATES}", destructive=verb != "create")
        elif task in ("hex.publish", "hex.retire"):
            report(call, "network", f"mix {task} changes what the registry offers")
        elif task.endswith("/seeds.exs"):
            report(call, "database", "mix seeds the database", destructive=True)


@rule(
    "flask superset",
    {
        "flask --app shop db upgrade": "database!",
        "flask shell <<< 'db.drop_all()'": "database!",
        "flask db migrate -m 'add carts'": "",
    },
)
def flask(call: Call) -> None:
    FLASK.judge(call)
    if FLASK.read(call).operands[:1] == ["shell"]:
        judge_code(call, f"{call.program} shell", [standard_input(call)])


@rule(
    "artisan",
    {
        "artisan db:wipe": "database!",
        "artisan tinker --execute='Cart::query()->delete();'": "database!",
        "artisan tinker <<< 'DB::statement(\"drop table carts\");'": "database!",
        "artisan tinker --execute 'echo Cart::count();'": "",
        "artisan migrate --pretend": "",
    },
)
def artisan(call: Call) -> None:
    ARTISAN.judge(call)
    options = read_options(call, "--execute= --env=", lenient=True)
    verb, *files = options.operands or [""]
    if verb == "tinker":
        judge_code(call, "artisan tinker", [*options.values("--execute"), *map(call.read, files), standard_input(call)])
    elif verb == "db" and not asks_help(call, options):
        judge_sql(call, standard_input(call), "mysql")


@rule(
    "console symfony doctrine doctrine-migrations",
    {
        "bin/console doctrine:migrations:migrate -n": "database!",
        "bin/console dbal:run-sql 'delete from carts'": "database!",
        "bin/console doctrine:migrations:diff": "",
    },
)
def symfony(call: Call) -> None:
    SYMFONY.judge(call)
    for verb, text in itertools.pairwise(SYMFONY.read(call).operands):
        if verb.endswith((":run-sql", ":query:sql", ":run-dql", ":query:dql")):
            judge_sql(call, text, "other")


@rule(
    "wp drush",
    {
        "wp search-replace old.example new.example": "database!",
        "wp db query 'truncate wp_posts'": "database!",
        "drush php:eval '$node->delete();'": "database!",
        "wp db export": "",
    },
)
def content_system(call: Call) -> None:
    CMS.judge(call)
    match CMS.read(call).operands:
        case ["db", "query", *given] | ["sql:query" | "sql-query" | "sqlq", *given] if "--help" not in call.args:
            judge_sql(call, given[0] if given else standard_input(call), "mysql")
        case ["eval" | "ev" | "php:eval" | "php-eval" | "shell" | "php:cli" | "php" as verb, *given]:
            judge_code(call, f"{call.program} {verb}", given or [standard_input(call)])
