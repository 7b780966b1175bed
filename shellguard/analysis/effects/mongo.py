"""The MongoDB shell, judged by the methods that its script calls."""

import re

from shellguard.analysis.call import Call, Unknown
from shellguard.analysis.effects.sql_clients import standard_input
from shellguard.analysis.effects.verbs import asks_help, may_write, report, rule
from shellguard.analysis.options import read_options

OPTIONS = """--eval= -f|--file= --host= --port= -u|--username= -p|--password= --authenticationDatabase= --apiVersion=
    --authenticationMechanism= --tlsCAFile= --tlsCertificateKeyFile="""
STRING_OR_COMMENT = r"""(?s)"(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?|//[^\n]*+|/\*.*?(?:\*/|\Z)"""
VERBS = "insert|update|delete|remove|drop|create|rename|grant|revoke|shutdown|kill|compact|reIndex|findAndModify"
CHANGE = rf"""(?x)
    (?<!explain\(\))\.\s*+((?:{VERBS}|replaceOne|save|bulkWrite|findOneAnd|ensureIndex|changeUser|setProfiling|initialize)\w*+)\s*+\(
  | \b((?:rs|sh)\.(?:initiate|add|reconfig|stepDown|enable|shard|move|split|st[ao])\w*+(?<!status))\s*+\(
  | Command\s*+\(\s*+\{{?\s*+((?:{VERBS}|collMod|setParameter|setFeature|replSet(?!Get))\w*+)
  | (\$out|\$merge)\s*+:
  | \b(load)\s*+\("""
ADDITIONS = (
    "insert",
    "create",
    "grant",
    "revoke",
    "shutdown",
    "kill",
    "compact",
    "reIndex",
    "ensure",
    "set",
    "rs.",
    "sh.",
)


@rule(
    "mongosh mongo",
    {
        "mongosh shop --eval 'db.carts.deleteMany({})'": "database!",
        "mongosh shop --eval 'db.carts.insertOne({})'": "database",
        "mongosh shop --eval 'db.a.insertOne({}); db.b.drop()'": "database!",
        "mongosh --eval 'db.runCommand({\"dropDatabase\": 1})'": "database!",
        "mongosh --eval 'db.a.aggregate([{$out: \"b\"}])'": "database!",
        "mongosh shop unseen.js": "database!",
        "mongosh --eval 'db.log.find({text: \"db.a.drop()\"}) // .remove()'": "",
        "mongo --eval 'rs.status(); db.a.explain().remove({})'": "",
    },
)
def mongosh(call: Call) -> None:
    options = read_options(call, OPTIONS, lenient=True)
    if asks_help(call, options):
        return
    # The script is JavaScript, with all of Node.js at hand.
    may_write(call)
    files = options.values("-f") + [word for word in options.operands if word.endswith(".js")]
    for script in [*options.values("--eval"), *map(call.read, files)] or [standard_input(call)]:
        if not script or (isinstance(script, Unknown) and script.lstrip('" ').startswith(("$", "`"))):
            report(call, "database", f"{call.program} runs a script that cannot be seen", destructive=True)
            continue
        calls = re.finditer(CHANGE, re.sub(STRING_OR_COMMENT, _keep_names, script))
        changes = [found[found.lastindex or 0] for found in calls]
        losses = [change for change in changes if not change.startswith(ADDITIONS)]
        if changes:
            report(call, "database", f"{(losses or changes)[0]} on a MongoDB database", destructive=bool(losses))


def _keep_names(found: re.Match[str]) -> str:
    """A quoted key is as good as a bare one. Any other string is data."""
    name = found[0][1:-1]
    return name if name.lstrip("$").isalnum() else " "
