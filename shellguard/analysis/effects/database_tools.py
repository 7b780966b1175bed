"""Programs that dump, load and administer databases."""

from shellguard.analysis.call import Call
from shellguard.analysis.effects.sql_clients import judge_sql
from shellguard.analysis.effects.verbs import ALWAYS, Verbs, asks_help, report, rule, shown, tool
from shellguard.analysis.options import doubt_strange, read_options

POSTGRES = "-h|--host= -p|--port= -U|--username= -d|--dbname="
MYSQL = "-h|--host= -P|--port= -u|--user= -p|--password=? -S|--socket="
MONGO = "-h|--host= --port= -u|--username= -p|--password= -d|--db= -c|--collection= --uri= -q|--query= -f|--fields="
DUMPING = """-a -b -c -C -g -O -s -v -w -W -x --clean --create --data-only --schema-only --globals-only --schema --table
    --exclude-table --exclude-table-data --if-exists --inserts --column-inserts --jobs --compress --no-acl --no-owner
    --no-password --no-privileges --verbose""".split()  # noqa: SIM905
LDAP = Verbs("database", "changes the directory", ALWAYS, options="-H= -D= -w= -f=", dry_run="-n")


@rule("pg_dump pg_dumpall", {"pg_dump --clean shop -f shop.sql": "", "pg_dump shop | psql copy": "database!"})
def pg_dump(call: Call) -> None:
    options = read_options(call, f"{POSTGRES} -f|--file= -F|--format= -t= -T= -n= -N= -j= -Z= -E= -e=", lenient=True)
    doubt_strange(call, options, DUMPING)
    for path in options.values("-f"):
        call.write(path, recursive=(options.value("-F") or "").startswith("d"))


@rule("pg_restore", {"pg_restore -cd shop latest.dump": "database!", "pg_restore -l latest.dump": ""})
def pg_restore(call: Call) -> None:
    options = read_options(call, f"{POSTGRES} -f|--file= -l|--list -c|--clean -F= -t= -n= -j= -L=", lenient=True)
    if options.has("-d") and not options.has("-l", "--help"):
        report(
            call,
            "database",
            f"pg_restore loads a dump into the {shown(options.value('-d'))} database",
            destructive=options.has("-c"),
        )
    doubt_strange(call, options, DUMPING)
    for path in options.values("-f"):
        if path != "-":
            call.write(path)


@rule("createdb dropdb createuser dropuser", {"dropdb -U app shop": "database!", "dropdb --help": ""})
def create_or_drop(call: Call) -> None:
    options = read_options(call, "-h|--host= -p|--port= -U|--username= -O|--owner= -T|--template= -E=", lenient=True)
    if not asks_help(call, options):
        verb = "creates" if call.program.startswith("create") else "drops"
        noun = "database" if call.program.endswith("db") else "database role"
        report(
            call,
            "database",
            f"{call.program} {verb} the {shown(''.join(options.operands[:1]))} {noun}",
            destructive=verb == "drops",
        )


@rule("influx", {"influx bucket delete -n raw": "database!", "influx -execute 'show databases'": ""})
def influx(call: Call) -> None:
    for text in read_options(call, "-execute|--execute=", lenient=True).values("-execute"):
        judge_sql(call, text, "other")
    Verbs(
        "database", "changes InfluxDB", "write|delete|restore|setup|apply, * create|delete|update", local="config *"
    ).judge(call)


tool(
    "vacuumdb reindexdb clusterdb pg_repack mysql_upgrade",
    Verbs("database", "writes to a database", ALWAYS, options="-h="),
    must="reindexdb shop",
    must_not="vacuumdb --version",
)
tool(
    "pgbench pgloader mysqlimport mariadb-import myloader sqlldr",
    Verbs("database", "writes to a database", ALWAYS, destroys=ALWAYS, options="-h="),
    loses="pgbench -i shop",
    must_not="pgloader --version",
)
tool(
    "pg_isready mysqlshow mongostat mongotop",
    Verbs("database", "", "", reads=ALWAYS, harmless="-d -p -t -u -U --dbname --host --port --username"),
    must="pg_isready && createdb shop",
    must_not="pg_isready -h db",
)
tool(
    "mysqldump mariadb-dump",
    Verbs(
        "database",
        "deletes the server's binary logs",
        "* --delete-master-logs|--delete-source-logs",
        reads=ALWAYS,
        options=MYSQL,
        outputs="-r|--result-file= --log-error=",
        risky="-T|--tab= --dir=",
        harmless="""-A -B -d -R -t --add-drop-table --all-databases --databases --events --no-create-info --no-data
            --quick --routines --single-transaction --skip-lock-tables --triggers --where""",
    ),
    loses="mysqldump --delete-source-logs shop",
    must_not="mysqldump --add-drop-table shop -r shop.sql",
)
tool(
    "mysqladmin mariadb-admin",
    Verbs(
        "database",
        "changes the database server",
        "create|drop|flush-*|kill|password|reload|refresh|shutdown|start-*|stop-*",
        reads="ping|status|version|variables|processlist|proc|extended-status $",
        spares="flush-*",
        remote=True,
        options=MYSQL,
    ),
    loses="mysqladmin -u root drop shop",
    must_not="mysqladmin -h db ping",
)
tool(
    "mysqlcheck mariadb-check",
    Verbs("database", "rewrites tables", "-r|--repair|--auto-repair|-o|--optimize", options=MYSQL),
    must="mysqlcheck --optimize shop",
    must_not="mysqlcheck -uroot shop",
)
tool(
    "mongorestore mongoimport",
    Verbs(
        "database",
        "loads data into MongoDB",
        ALWAYS,
        destroys="--drop|--upsert|--mode",
        harmless="--archive --drop --file --gzip --jsonArray --mode --upsert",
        remote=True,
        options=MONGO,
        dry_run="--dryRun",
    ),
    must="mongoimport -c users users.json",
    loses="mongorestore --drop dump",
    must_not="mongorestore --dryRun dump",
)
tool(
    "mongoexport",
    Verbs("database", "", "", reads=ALWAYS, options=MONGO, outputs="-o|--out=", harmless="--jsonArray --pretty --type"),
    must="mongoexport -c a | mongoimport -c b",
    must_not="mongoexport -c deleted -o deleted.json",
)
tool("bcp", Verbs("database", "loads rows into a table", "* in"), must="bcp t in t.csv", must_not="bcp t out t.csv")
tool(
    "nodetool",
    Verbs(
        "database",
        "changes the Cassandra node",
        """repair|cleanup|compact|decommission|drain|flush|removenode|assassinate|scrub|rebuild*|snapshot|clearsnapshot
        |truncatehints|upgradesstables|refresh|move|set*|enable*|disable*|stop*""",
        reads="status|info|ring|version|describe*|*stats|get*|list*",
        destroys="clearsnapshot|truncatehints|removenode|assassinate|decommission",
        spares="flush",
        options="-h|--host= -p|--port= -u= -pw=",
    ),
    loses="nodetool -h db decommission",
    must_not="nodetool status",
)
tool(
    "etcdctl",
    Verbs(
        "database",
        "changes etcd",
        "put|del|set|rm|txn|compact*|defrag, * add|remove|delete|update|grant*|revoke*|passwd|enable|disable",
        reads="get *, version, member|endpoint|alarm|lease|user|role|auth|snapshot list|status|health",
        destroys="put|set|txn|compact*",
        options="--endpoints= --user= --cacert= --cert= --key= -w=",
    ),
    loses="etcdctl del --prefix /jobs",
    must_not="etcdctl get delete",
)
tool("ldapadd ldappasswd", LDAP, must="ldapadd -f people.ldif", must_not="ldapadd -n -f people.ldif")
tool(
    "ldapmodify ldapdelete",
    LDAP._replace(destroys=ALWAYS),
    loses="ldapdelete uid=guest",
    must_not="ldapmodify -n -f people.ldif",
)
