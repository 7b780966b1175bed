"""Migration tools. They run the project's code, so all of them are opaque."""

from shellguard.analysis.effects.verbs import ALWAYS, Verbs, tool

MIGRATES = "changes the database"
_ADDITIONS = """create*|changepassword|stamp|mark|init-db|*:create|db:create:all|migrate:install $,
    createsuperuser|changepassword|stamp *, db|database create|stamp"""


def migrations(changes: str, *, local: str = "", options: str = "", dry_run: str = "--dry-run") -> Verbs:
    """What a migration or a seed does is in the project's code, so each may lose data."""
    return Verbs(
        "database", MIGRATES, changes, destroys=ALWAYS, spares=_ADDITIONS, local=local, options=options, dry_run=dry_run
    )


tool(
    "alembic",
    migrations("upgrade|downgrade|stamp", options="-c|--config= -n|--name= -x=", dry_run="--sql"),
    loses="alembic -c db.ini downgrade -1",
    must_not="alembic upgrade head --sql",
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
