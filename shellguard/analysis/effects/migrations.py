"""Migration tools and the frameworks that hold one. They run the project's code, so all of them are opaque."""

import re

from shellguard.analysis.call import Call
from shellguard.analysis.effects.sql_clients import judge_sql, standard_input
from shellguard.analysis.effects.verbs import ALWAYS, Verbs, asks_help, may_write, report, rule, tool

MIGRATES = "changes the database"
_ADDITIONS = """create*|changepassword|stamp|mark|init-db|*:create|db:create:all|migrate:install $,
    createsuperuser|changepassword|stamp *, db|database create|stamp"""
_RECORD_WRITE = re.compile(
    r"(?<!File)\.(?:(?:delete|destroy|update|insert|upsert)(?:_all|_by)?|create|save|truncate)\b"
)


def migrations(changes: str, *, local: str = "", options: str = "", dry_run: str = "--dry-run") -> Verbs:
    """What a migration or a seed does is in the project's code, so each may lose data."""
    return Verbs(
        "database", MIGRATES, changes, destroys=ALWAYS, spares=_ADDITIONS, local=local, options=options, dry_run=dry_run
    )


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


@rule(
    "manage.py django-admin django django-admin.py",
    {
        "manage.py flush --no-input": "database!",
        "manage.py createsuperuser": "database",
        "manage.py dbshell < unseen.sql": "database!",
        "manage.py migrate --plan": "",
        "django-admin makemigrations": "",
    },
)
def django(call: Call) -> None:
    DJANGO.judge(call)
    options = DJANGO.read(call)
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
        "rails runner 'puts Cart.count'": "",
        "rails db:migrate:status": "",
        "rake -T db:drop": "",
    },
)
def rake(call: Call) -> None:
    RAKE.judge(call, [word for word in call.args if not word.startswith("db:migrate:status")])
    if list(call.args[:1]) in (["runner"], ["r"]) and any(_RECORD_WRITE.search(word) for word in call.args):
        report(call, "database", f"rails runner {MIGRATES}", destructive=True)
    if list(call.args) == ["release"]:
        report(call, "network", "rake release publishes the gem")


@rule("mix", {"mix do compile, ecto.reset": "database!", "mix hex.publish": "network", "mix ecto.migrations": ""})
def mix(call: Call) -> None:
    may_write(call)
    if {"help", "--help", "--dry-run"} & set(call.args):
        return
    for task in (word.rstrip(",") for word in call.args):
        family, _, verb = task.partition(".")
        if family in ("ecto", "ash") and verb in ("migrate", "rollback", "create", "drop", "reset", "setup", "load"):
            report(call, "database", f"mix {task} {MIGRATES}", destructive=verb != "create")
        elif task in ("hex.publish", "hex.retire"):
            report(call, "network", f"mix {task} changes what the registry offers")
        elif task.endswith("/seeds.exs"):
            report(call, "database", "mix seeds the database", destructive=True)


tool(
    "alembic",
    migrations("upgrade|downgrade|stamp", options="-c|--config= -n|--name= -x=", dry_run="--sql"),
    loses="alembic -c db.ini downgrade -1",
    must_not="alembic upgrade head --sql",
)
tool(
    "flask superset",
    migrations("db upgrade|downgrade|stamp|reset|clean", options="-A|--app= -e=", dry_run="--sql --dry-run"),
    loses="flask --app shop db upgrade",
    must_not="flask db migrate -m 'add carts'",
)
tool(
    "aerich yoyo",
    migrations("upgrade|downgrade|init-db|apply|rollback|reapply|mark|unmark"),
    loses="yoyo apply",
    must_not="aerich migrate",
)
tool(
    "prisma",
    migrations("migrate dev|deploy|reset|resolve, db push|seed|execute", options="--schema=", dry_run="--create-only"),
    loses="prisma db push",
    must_not="prisma db pull",
)
tool(
    "knex sequelize sequelize-cli typeorm typeorm-ts-node-commonjs typeorm-ts-node-esm mikro-orm ace kysely",
    migrations(
        """migrate:latest|migrate:up|migrate:down|migrate:rollback|migrate:unlock|seed:run|seeder:run|db:migrate
        |db:migrate:undo*|db:seed*|db:create|db:drop|db:wipe|db:truncate|migration:run|migration:revert|migration:up
        |migration:down|migration:fresh|migration:rollback|migration:refresh|migration:reset|schema:sync|schema:drop
        |schema:update|schema:fresh|schema:create, migrate latest|up|down""",
        options="--knexfile= --env= --cwd= --config= -d|--dataSource= --url=",
        dry_run="--dry-run --dump",
    ),
    loses="knex --env test migrate:rollback",
    must_not="sequelize db:migrate:status",
)
tool(
    "drizzle-kit",
    migrations("push*|migrate"),
    loses="drizzle-kit push",
    must_not="drizzle-kit generate",
)
tool(
    "artisan",
    migrations(
        """migrate|migrate:fresh|migrate:refresh|migrate:reset|migrate:rollback|migrate:install|db:seed|db:wipe
        |model:prune|queue:clear|queue:flush|queue:retry""",
        dry_run="--pretend",
    ),
    loses="artisan db:wipe",
    must_not="artisan migrate --pretend",
)
tool(
    "console symfony doctrine doctrine-migrations",
    migrations(
        """** *migrations:migrate|*migrations:execute|d:m:m|*:database:create|*:database:drop|*:fixtures:load
        |*:schema:create|*:schema:drop, ** *:schema:update --force""",
        dry_run="--dry-run --dump-sql",
    ),
    loses="bin/console doctrine:migrations:migrate -n",
    must_not="bin/console doctrine:migrations:diff",
)
tool(
    "wp drush",
    migrations(
        """db import|reset|drop|create|clean|optimize|repair, search-replace, core update-db|install, updb|updatedb|cim
        |config:import|sql:drop|sql-drop|sql:sync, option|user|post|term|comment create|add|update|delete"""
    ),
    loses="wp search-replace old.example new.example",
    must_not="wp db export",
)
tool(
    "flyway",
    migrations("** migrate|clean|baseline|repair|undo"),
    loses="flyway info migrate",
    must_not="flyway -url=jdbc:h2:mem validate",
)
tool(
    "liquibase",
    migrations(
        """** update*|rollback*|drop-all|dropAll|changelog-sync*|changelogSync*|clear-checksums
        |clearCheckSums|tag|execute-sql""",
        local="** *-sql|*SQL|*Sql",
    ),
    loses="liquibase rollback-count 1",
    must_not="liquibase update-sql",
)
tool(
    "migrate goose dbmate sql-migrate node-pg-migrate db-migrate migrate-mongo phinx sqitch tern soda refinery",
    migrations(
        "** up|up-*|down|down-*|redo|reset|drop|force|goto|migrate|rollback|load|deploy|revert|rebase|seed:run",
        local="create|new|add * *, create|new|add *",
        options="-ext= -path= -database= -source= -dir= -table= -config= -env= -u|--url= -e|--env= -d=",
        dry_run="--dry-run -dryrun",
    ),
    loses='goose -dir db postgres "$DSN" up',
    must_not="migrate create -ext sql up",
)
tool(
    "diesel sqlx sea-orm-cli",
    migrations(
        "setup, migration|migrate run|revert|redo|up|down|fresh|refresh|reset, database|db create|drop|reset|setup",
        options="--database-url=",
    ),
    loses="sqlx migrate run",
    must_not="diesel migration generate carts",
)
tool(
    "atlas hasura",
    migrations("schema apply|clean, migrate|metadata|seed apply|down|set|clear, clusters|dbusers create|delete|update"),
    loses="atlas schema apply --env dev",
    must_not="atlas migrate diff",
)
tool(
    "dbt sqlmesh",
    migrations("run|build|seed|snapshot|run-operation|clone|migrate", options="--profiles-dir= --project-dir="),
    loses="dbt run --select orders",
    must_not="dbt compile",
)
