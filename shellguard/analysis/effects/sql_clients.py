"""Programs that send SQL to a server. What counts is the SQL, wherever it comes from."""

import re
from typing import NamedTuple

from shellguard.analysis.call import Call, FileText, Unknown
from shellguard.analysis.effects.sql import UNSEEN, Dialect, Reading, read_sql
from shellguard.analysis.effects.verbs import Verbs, asks_help, may_write, report, report_database, rule, shown
from shellguard.analysis.options import GivenOptions, doubt_strange, read_options

# Longer scripts are dumps and seeds, which are not worth reading to find a change.
MAX_SCRIPT = 256 << 10


class SqlClient(NamedTuple):
    dialect: Dialect
    # The options that hold SQL, a script's path and the database's name, each with all its spellings.
    text: str
    script: str = ""
    database: str = ""
    # Options whose value is a file to write.
    outputs: str = ""
    # The other options that take a value.
    options: str = ""
    # The first operand names the database.
    names_database: bool = False
    # Its other options that write no file. Empty unless every way in which it writes one is known.
    harmless: str = ""

    def read(self, call: Call) -> GivenOptions:
        valued = " ".join(f"{name}=" for name in f"{self.text} {self.script} {self.database} {self.outputs}".split())
        return read_options(call, f"{valued} {self.options}", lenient=True)

    def judge(self, call: Call) -> None:
        options = self.read(call)
        if self.harmless:
            doubt_strange(call, options, self.harmless.split())
        else:
            may_write(call)
        if asks_help(call, options):
            return
        for path in _values(options, self.outputs):
            call.write(path)
        scripts = [standard_input(call) if path == "-" else call.read(path) for path in _values(options, self.script)]
        names = _values(options, self.database) + options.operands[: self.names_database]
        for text in [*_values(options, self.text), *scripts] or [standard_input(call)]:
            judge_sql(call, text, self.dialect, names[0] if names else "")


def _values(options: GivenOptions, names: str) -> list[str]:
    return options.values(*(name.partition("|")[0] for name in names.split()))


def standard_input(call: Call) -> str | None:
    """The text on standard input, even if some of its words are unknown. None when there is no telling."""
    if isinstance(call.stdin, FileText):
        return call.input()
    return (call.stdin or None) if isinstance(call.stdin, Unknown) else call.stdin


def judge_sql(call: Call, text: str | None, dialect: Dialect, database: str = "") -> None:
    # Empty text is a variable that is set where the command really runs.
    reading = read_sql(text, dialect) if text and len(text) <= MAX_SCRIPT else Reading(UNSEEN, local=True)
    if reading.local or isinstance(text, Unknown):
        call.doubt(f"the SQL for {call.program} may write files")
    if "://" in database and not isinstance(database, Unknown):
        database = database.rpartition("@")[2].split("://")[-1].partition("/")[2].partition("?")[0]
    where = f"the {database} database" if shown(database) else "a database"
    if reading.change == UNSEEN:
        report_database(
            call, f"{call.program} runs SQL that cannot be seen on {where}", destructive=True, sql=text or ""
        )
    elif reading.change:
        report_database(call, f"{reading.change} on {where}", destructive=reading.destructive, sql=text or "")


PSQL = SqlClient(
    "postgres",
    "-c|--command",
    "-f|--file",
    "-d|--dbname",
    "-o|--output -L|--log-file",
    "-h|--host= -p|--port= -U|--username= -v|--set|--variable= -P|--pset= -F|--field-separator= -R= -T= -l|--list",
    names_database=True,
    harmless="""-1 -a -A -b -e -E -H -n -q -t -V -w -W -x -X --csv --echo-all --expanded --no-align --no-password
        --no-psqlrc --quiet --single-transaction --tuples-only""",
)
MYSQL = SqlClient(
    "mysql",
    "-e|--execute",
    database="-D|--database",
    outputs="--tee",
    options="-h|--host= -P|--port= -u|--user= -p|--password=? -S|--socket= --protocol= --init-command= --login-path=",
    names_database=True,
    harmless="""-A -B -E -f -H -N -r -s -t -v -V --batch --default-character-set --raw --silent --skip-column-names
        --table --ssl-mode --verbose --vertical""",
)
SQLCMD = SqlClient("mssql", "-Q|--query -q", "-i|--input-file", "-d", "-o", "-S= -U= -P= -H= -s= -h= -w= -v= -l= -t=")
CLICKHOUSE = SqlClient("other", "-q|--query", "--queries-file", "-d|--database", options="-h|--host= -u|--user= -f=")
COCKROACH = SqlClient("postgres", "-e|--execute", "-f|--file", "-d|--database", options="--host= --url= -u|--user=")


@rule(
    "psql pgcli ysqlsh",
    {
        "psql shop -c 'select 1' -c 'drop table carts'": "database!",
        "psql -c 'insert into carts values (1)'": "database",
        "psql -c 'insert into a values (1); update a set b = 2'": "database!",
        "psql -c 'insert into a values (1) on conflict (id) do update set b = 2'": "database!",
        "psql -c 'create table a (b int references c on delete cascade)'": "database",
        "psql -c 'alter table a add column b int'": "database",
        "psql -c 'alter table a drop column b'": "database!",
        "psql -f unseen.sql": "database!",
        "psql -c 'explain (analyze) delete from carts'": "database!",
        "psql -c \"select 'drop table carts' -- ; delete from carts\"": "",
        "psql -c 'explain delete from carts'": "",
        "psql -lqt": "",
    },
)
def psql(call: Call) -> None:
    options = PSQL.read(call)
    if not options.has("-l") or options.has("-c", "-f", "-o", "-L"):
        PSQL.judge(call)
    else:
        doubt_strange(call, options, PSQL.harmless.split())


@rule("mysql mariadb mycli", {"mysql -p shop -e 'truncate carts'": "database!", "mysql -Nse 'show tables'": ""})
def mysql(call: Call) -> None:
    MYSQL.judge(call)
    options = MYSQL.read(call)
    for text in options.values("--init-command"):
        judge_sql(call, text, "mysql")


@rule(
    "clickhouse clickhouse-client",
    {"clickhouse client -q 'optimize table hits'": "database", "clickhouse-client -q 'show tables'": ""},
)
def clickhouse(call: Call) -> None:
    if call.program == "clickhouse-client" or "client" in call.args[:1]:
        CLICKHOUSE.judge(call)
    else:
        may_write(call)


@rule("cockroach", {"cockroach node decommission 4": "database", "cockroach sql -e 'show jobs'": ""})
def cockroach(call: Call) -> None:
    if "sql" in call.args[:1]:
        COCKROACH.judge(call)
    else:
        Verbs("database", "changes the cluster", "init, node decommission|recommission|drain, workload init|run").judge(
            call
        )


@rule("sqlplus sqlcl", {"sqlplus app@prod @unseen.sql": "database!", "sqlplus -s app <<< 'select 1 from dual;'": ""})
def sqlplus(call: Call) -> None:
    may_write(call)
    if list(call.args) not in (["-v"], ["-V"], ["-version"], ["-H"], ["-help"], ["--help"]):
        scripts = [call.read(word[1:]) for word in call.args if word.startswith("@")]
        for text in scripts or [standard_input(call)]:
            judge_sql(call, text, "other")


@rule(
    "cypher-shell",
    {"cypher-shell 'MATCH (n) DETACH DELETE n'": "database!", "cypher-shell -u neo4j 'MATCH (n) RETURN count(n)'": ""},
)
def cypher_shell(call: Call) -> None:
    options = read_options(
        call, "-a|--address= -u|--username= -p|--password= -d|--database= -f|--file= --format=", lenient=True
    )
    may_write(call)
    if asks_help(call, options):
        return
    script = options.value("-f")
    text = " ".join(options.operands) or (call.read(script) if script else standard_input(call))
    if text is None or text.startswith("$"):
        report(call, "database", "cypher-shell runs a script that cannot be seen", destructive=True)
        return
    words = re.findall(r"""'[^']*+'?|"[^"]*+"?|[.:]?\w++""", text.upper())
    losses = [word for word in words if word in ("DELETE", "SET", "REMOVE", "DROP")]
    if verbs := losses or [word for word in words if word in ("CREATE", "MERGE")]:
        report(call, "database", f"{verbs[0]} on a Neo4j database", destructive=bool(losses))


rule("sqlcmd", {"sqlcmd -Q 'select 1 delete orders'": "database!", "sqlcmd -Q 'select [delete] from t'": ""})(
    SQLCMD.judge
)
rule("cqlsh ycqlsh", {"cqlsh -e 'drop keyspace logs'": "database!", "cqlsh -k logs -e 'desc tables'": ""})(
    SqlClient("other", "-e|--execute", "-f|--file", "-k|--keyspace", options="-u|--username= -p|--password=").judge
)
rule("usql vsql crash", {"usql pg://db/shop -c 'vacuum full'": "database", "usql pg://db/shop -c 'table t'": ""})(
    SqlClient("postgres", "-c|--command", "-f|--file", options="-h= -U= -p= -d=", names_database=True).judge
)
rule("snowsql", {"snowsql -q 'drop schema raw'": "database!", "snowsql -q 'show warehouses'": ""})(
    SqlClient("other", "-q|--query", "-f|--filename", "-d|--dbname", options="-a= -u= -c= -o= -r= -s= -w=").judge
)
rule(
    "trino presto hive beeline spark-sql", {"hive -e 'drop table t'": "database!", "trino --execute 'show schemas'": ""}
)(SqlClient("other", "-e|--execute", "-f|--file", "--schema|--database", options="-u= -n= -p=").judge)
