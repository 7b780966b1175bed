"""redis-cli and its forks. A command that is not known to read is a change."""

import re
from collections.abc import Sequence

from shellguard.analysis.call import Call, Unknown
from shellguard.analysis.effects.sql_clients import standard_input
from shellguard.analysis.effects.verbs import asks_help, may_write, report, rule, shown
from shellguard.analysis.options import doubt_strange, read_options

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
        _judge_command(call, options.operands)
    elif options.has("--eval") or (text := standard_input(call)) is None:
        _judge_command(call, [Unknown()])
    else:
        for line in filter(str.strip, text.splitlines()):
            _judge_command(call, line.split())


def _judge_command(call: Call, words: Sequence[str]) -> None:
    command = " ".join(words).upper()
    if QUERY.match(command):
        return
    if shown(words[0]) and len(words[0]) < 20:
        report(call, "database", f"{words[0].upper()} on a Redis server", destructive=not ADDITION.match(command))
    else:
        report(call, "database", f"{call.program} sends commands that cannot be seen", destructive=True)
