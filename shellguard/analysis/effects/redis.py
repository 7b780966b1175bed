"""redis-cli and its forks. A command that is not known to read is a change."""

import re
from collections.abc import Sequence
from urllib.parse import unquote

from shellguard.analysis.call import Call, Unknown, could_be_flag
from shellguard.analysis.effects.sql_clients import standard_input
from shellguard.analysis.effects.verbs import asks_help, may_write, report, rule, shown
from shellguard.analysis.options import GivenOptions, doubt_strange, read_options
from shellguard.model.plan import Ref

OPTIONS = """-h= -p= -s= -a|--pass= --user= -u= -n= -r= -i= -d= -D= -t= -X= --pattern= --count= --rdb|--functions-rdb=
    --eval= --cluster= --cacert= --cacertdir= --cert= --key= --sni= --pipe-timeout= --intrinsic-latency="""
INSPECTIONS = ("--scan", "--bigkeys", "--memkeys", "--hotkeys", "--keystats", "--stat", "--latency", "--rdb", "-v")
HARMLESS = (
    "-2",
    "-3",
    "-c",
    "-e",
    "-x",
    "--csv",
    "--json",
    "--no-auth-warning",
    "--no-raw",
    "--pipe",
    "--raw",
    "--tls",
)
QUERY = re.compile(
    r"""(?x)
    (?: [MH]?GET | HMGET | HGETALL | GETRANGE | GETBIT | H?STRLEN | [HS]?EXISTS | TYPE | H?P?TTL | P?EXPIRETIME | H?KEYS
      | [HSZ]?SCAN | RANDOMKEY | DBSIZE | DUMP | [HLX]LEN | HVALS | [HSZ]RAND(?:FIELD|MEMBER) | LRANGE | LINDEX | LPOS
      | LCS | SMEMBERS | SM?ISMEMBER | [SZ]CARD | [SZ](?:DIFF|INTER|UNION|INTERCARD) | Z(?:LEX)?COUNT | ZM?SCORE
      | Z(?:REV)?RANK | Z(?:REV)?RANGE(?:BYSCORE|BYLEX)? | X(?:REV)?RANGE | XREAD | XINFO | XPENDING | BITCOUNT | BITPOS
      | PFCOUNT | GEO(?:POS|DIST|HASH|SEARCH) | \w+_RO | PING | ECHO | INFO | TIME | ROLE | LASTSAVE | MONITOR | OBJECT
      | COMMAND | PUBSUB | [PS]?(?:UN)?SUBSCRIBE | AUTH | HELLO | SELECT | QUIT | EXIT | HELP | MULTI | EXEC | DISCARD
      | (?:UN)?WATCH | WAIT | READONLY | LOLWUT | SORT(?!.*\ STORE\ )
      | \w+\._?(?:M?GET|INFO|SEARCH|AGGREGATE|LIST|TYPE|M?RANGE|M?EXISTS|OBJKEYS|\w+LEN)
      | (?:CONFIG|CLIENT|CLUSTER|MEMORY|SLOWLOG|LATENCY|ACL|SCRIPT|FUNCTION|MODULE|SENTINEL|DEBUG)
        \ (?: GET\S* | LIST | INFO | ID | HELP | NODES | SLOTS | SHARDS | KEYSLOT | MYID
        | COUNT\S* | USAGE | STATS | DOCTOR
            | LEN | LATEST | HISTORY | WHOAMI | USERS | CAT | EXISTS | MASTERS? | REPLICAS | SLAVES | OBJECT )
    )(?:\ |$)"""
)
# Changes that only add, or that leave the keys alone. Any other may overwrite or remove a value.
ADDITION = re.compile(
    r"""(?x)
    (?: [LR]PUSHX? | LINSERT | SADD | PFADD | XADD(?!.*\ M(?:AXLEN|INID)\ ) | APPEND | [HM]?SETNX | RENAMENX | PERSIST
      | [HZ]?(?:INCR|DECR)(?:BY|BYFLOAT)? | S?PUBLISH | (?:BG)?SAVE | BGREWRITEAOF | CONFIG | CLIENT | SLOWLOG
    )(?:\ |$)"""
)
# What these change is not among the keys, which are all that is saved.
BESIDE_THE_KEYS = re.compile(
    r"""(?x)
    (?: CONFIG | CLIENT | SLOWLOG | ACL | SCRIPT | FUNCTION | MODULE | CLUSTER | SENTINEL | SHUTDOWN | FAILOVER
      | MIGRATE | REPLICAOF | SLAVEOF | S?PUBLISH | (?:BG)?SAVE | BGREWRITEAOF | FT\.\w+
    )(?:\ |$)"""
)


@rule(
    "redis-cli valkey-cli keydb-cli",
    {
        "redis-cli -n 2 del cart:1": "database!",
        "redis-cli flushall": "database!",
        "redis-cli set cart:1 empty": "database!",
        "redis-cli config set maxmemory 1gb": "database",
        "redis-cli <<< $'get a\\nincr a'": "database",
        "redis-cli --pipe < unseen.txt": "database!",
        "redis-cli -h cache get flushall": "",
        "redis-cli config get maxmemory": "",
        "redis-cli --scan --pattern 'set:*'": "",
    },
)
def redis_cli(call: Call) -> None:
    options = read_options(call, OPTIONS, permute=False, lenient=True)
    for path in options.values("--rdb"):
        call.write(path)
    doubt_strange(call, options, (*INSPECTIONS, *HARMLESS))
    inspects = options.has(*INSPECTIONS, "--latency-history", "--latency-dist", "--intrinsic-latency")
    if inspects or (asks_help(call, options) and not options.operands):
        return
    if (verb := options.value("--cluster")) is not None:
        may_write(call)
        if verb not in ("check", "info", "help", "backup"):
            report(call, "database", f"{call.program} --cluster {shown(verb)} changes the cluster")
    elif options.operands and not options.has("--eval"):
        _judge_command(call, options, options.operands)
    elif options.has("--eval") or (text := standard_input(call)) is None:
        _judge_command(call, options, [Unknown()])
    else:
        for line in filter(str.strip, text.splitlines()):
            _judge_command(call, options, line.split())


def _judge_command(call: Call, options: GivenOptions, words: Sequence[str]) -> None:
    command = " ".join(words).upper()
    if QUERY.match(command):
        return
    is_seen = shown(words[0]) and len(words[0]) < 20
    reason = (
        f"{words[0].upper()} on a Redis server" if is_seen else f"{call.program} sends commands that cannot be seen"
    )
    ref, env = (None, {}) if BESIDE_THE_KEYS.match(command) else _server(call, options)
    report(call, "database", reason, destructive=not (is_seen and ADDITION.match(command)), ref=ref, env=env)


def _server(call: Call, options: GivenOptions) -> tuple[Ref | None, dict[str, str]]:
    """Where it connects to, and with which login."""
    given = {"-h": "127.0.0.1", "-p": "6379", "-a": call.env.get("REDISCLI_AUTH", "")}
    for name, value in options.flags:
        if isinstance(value, Unknown) and name in ("-h", "-p", "-s", "-u"):
            return None, {}
        given |= _from_url(value) if name == "-u" else {name: value}
    if given.keys() & {"--tls", "-c"} or not given["-p"].isdecimal() or any(map(could_be_flag, options.strange)):
        return None, {}
    host = f"[{given['-h']}]" if ":" in given["-h"] else given["-h"]
    if call.findings.container and given["-h"] in ("127.0.0.1", "localhost"):
        host = call.findings.container
    place = call.path(given["-s"]) if "-s" in given else f"{host}:{given['-p']}"
    login = {"REDISCLI_AUTH": given["-a"], "REDISCLI_USER": given.get("--user", "")} if given["-a"] else {}
    return Ref("redis", place) if place else None, login


def _from_url(url: str) -> dict[str, str]:
    """As the client reads it: a login without a colon is a password."""
    scheme, _, rest = url.partition("://")
    login, _, place = rest.rpartition("@")
    user, _, password = login.partition(":") if ":" in login else ("", "", login)
    host, port, *_ = *re.split(r":(?=\d+$)", place.partition("/")[0]), ""
    found = {"-h": host.strip("[]"), "-p": port, "--user": unquote(user), "-a": unquote(password)}
    found["--tls"] = scheme if scheme in ("rediss", "valkeys") else ""
    return {name: value for name, value in found.items() if value}
