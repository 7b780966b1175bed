"""How an effect rule is declared, and the judge of tools that are told what to do by a verb.

Verbs are written as patterns with commas between them, such as `"up, volume rm|prune, topics --delete"`. A pattern's
words match the first operands in turn: `|` joins spellings, `*` stands for any text within a word, `**` for any
words, and `$` for the end of the operands. A word that starts with `-` is an option that must be given.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

from shellguard.analysis.call import Call, Unknown
from shellguard.analysis.options import GivenOptions, doubt_strange, read_options
from shellguard.analysis.rules.rule import Judge, Rule
from shellguard.analysis.secrets import mask
from shellguard.model.plan import EffectKind, Ref

# Apart from the file rules, because `npm` and its kin have one of each.
EFFECT_RULES: dict[str, Rule] = {}
# No tool nests its verbs deeper.
MAX_VERB_WORDS = 8
MAX_REASON = 200
# The patterns of a program with one purpose: any operand, or none.
ALWAYS = "*, $"
# These choose what is printed or how much is asked, in every tool that has them.
_USUALLY_HARMLESS = """-h -help -version -V -? -q -v -y --all --color --filter --follow --force --format --json --limit
    --long --no-color --no-headers --no-pager --no-trunc --quiet --short --since --sort --tail --timeout --timestamps
    --until --verbose --watch --wide --yes"""
# A verb that holds one of these words may lose data, whatever the tool.
_LOSING = re.compile(
    r"delete|del|destroy|drop|remove|rm|purge|prune|flush|reset|truncate|wipe|clear|erase|terminate|unset|update"
    r"|replace|restore|uninstall|unpublish"
)


class Verbs(NamedTuple):
    """A tool's verbs. The longest pattern decides, and a tie is harmless. A verb not listed is only a doubt."""

    kind: EffectKind
    # Ends the reason: "helm install" + " changes a release in the cluster".
    does: str
    # Verbs with the effect.
    changes: str
    # Verbs that change nothing, not even a file.
    reads: str = ""
    # Changes that may lose data although their names do not say so, and those that lose none although they do.
    # On this machine a name says too little (`apt remove`, `ufw delete`), so a `system` tool lists all that may.
    destroys: str = ""
    spares: str = ""
    # Verbs without the effect that may write files.
    local: str = ""
    # The changes leave this machine's files alone.
    remote: bool = False
    # The options that take a value, and those with several spellings.
    options: str = ""
    # Options that make a change a rehearsal.
    dry_run: str = "--dry-run"
    # Options whose value is a file to write.
    outputs: str = ""
    # Options that may write other files or run other programs.
    risky: str = ""
    # Further options that write no file. With one that is listed nowhere, that the tool writes none is not proved.
    harmless: str = ""

    def read(self, call: Call, args: Sequence[str] | None = None) -> GivenOptions:
        return read_options(call, f"{self.dry_run} {self.risky} {self.options} {self.outputs}", args, lenient=True)

    def judge(self, call: Call, args: Sequence[str] | None = None) -> None:
        options = self.read(call, args)
        proved = bool(self.reads)
        if not asks_help(call, options):
            verb, role = self._find(call, options)
            if role in ("changes", "guessed") and not is_set(options, self.dry_run):
                report(
                    call,
                    self.kind,
                    f"{' '.join([call.program, *verb])} {self.does}",
                    destructive=self._loses(verb, options),
                )
            proved = role == "reads" or (role == "changes" and self.remote)
        if not proved or options.has(*_names(self.risky)):
            may_write(call)
        else:
            doubt_strange(call, options, _harmless(self.harmless, self.reads, self.changes))
        for path in options.values(*_names(self.outputs)):
            if path != "-":
                call.write(path)

    def _loses(self, verb: Sequence[str], options: GivenOptions) -> bool:
        if match(self.spares, options) is not None:
            return False
        return match(self.destroys, options) is not None or (self.kind != "system" and names_a_loss(*verb))

    def _find(self, call: Call, options: GivenOptions) -> tuple[list[str], str]:
        roles = {"reads": self.reads, "local": self.local, "changes": self.changes}
        found = [(verb, role) for role in roles if (verb := match(roles[role], options)) is not None]
        if found:
            return max(found, key=lambda pair: len(pair[0]))
        # An option that is not known may have taken the first operands as its value.
        for skipped in range(1, min(len(options.strange), 2) + 1):
            if call.args[0].startswith("-") and (verb := match(self.changes, options, skipped)):
                return verb, "guessed"
        return [], ""


def rule(programs: str, effects: Mapping[str, str]) -> Callable[[Judge], Judge]:
    """Make a function the judge of these programs. `effects` holds examples, as in a rule for files."""

    def register(judge: Judge) -> Judge:
        declared = Rule(tuple(programs.split()), judge, changes={}, reads=(), doubts=(), effects=effects)
        EFFECT_RULES.update(dict.fromkeys(declared.programs, declared))
        return judge

    return register


def tool(programs: str, verbs: Verbs, *, must: str = "", loses: str = "", must_not: str) -> None:
    """Declare a rule that is only a table of verbs. Its examples have the effect, have a destructive one, and none."""
    examples = {must: verbs.kind, loses: f"{verbs.kind}!", must_not: ""}
    rule(programs, {line: kinds for line, kinds in examples.items() if line})(verbs.judge)


def report(
    call: Call,
    kind: EffectKind,
    reason: str,
    *,
    destructive: bool = False,
    ref: Ref | None = None,
    env: Mapping[str, str] | None = None,
) -> None:
    if kind == "database" and ref is None:
        report_database(call, reason, destructive=destructive)
    else:
        call.effect(kind, tidy(call, reason), destructive=destructive, ref=ref, env=env)


def report_database(call: Call, reason: str, *, destructive: bool, sql: str = "") -> None:
    """Once for each database that the command means."""
    from shellguard.analysis.logins.command_lines import databases_meant

    for ref, env in databases_meant(call, sql):
        call.effect("database", tidy(call, reason), destructive=destructive, ref=ref, env=env)


def tidy(call: Call, reason: str) -> str:
    return " ".join(mask(reason, call.env).split())[:MAX_REASON]


def names_a_loss(*verbs: str) -> bool:
    """Whether a verb such as `db:drop`, `purge-queue` or `deleteMany` says that it may lose data."""
    return any(_LOSING.fullmatch(word.lower()) for word in re.findall(r"[A-Z]?[a-z]+", " ".join(verbs)))


def may_write(call: Call) -> None:
    call.doubt(f"{call.program} may change files")


def asks_help(call: Call, options: GivenOptions) -> bool:
    last = call.args[-1] if call.args else ""
    if options.has("--help") or last == "-help" or (last == "-h" and not options.value("-h")):
        return True
    return options.operands[:1] == ["help"] or (len(call.args) == 1 and last in ("--version", "-version", "-V", "-?"))


def is_set(options: GivenOptions, names: str) -> bool:
    """Whether one of the options is given and not switched off, as `--dry-run=none` is."""
    return any(value.lower() not in ("none", "false", "0") for value in options.values(*_names(names)))


def shown(word: str | None) -> str:
    """A name fit for a reason: known, short and plain. Otherwise empty."""
    if not word or isinstance(word, Unknown) or len(word) > 60:
        return ""
    return word if all(letter.isalnum() or letter in "_-./:" for letter in word) else ""


def match(patterns: str, options: GivenOptions, skipped: int = 0) -> list[str] | None:
    """The words given for the longest of the patterns that matches."""
    operands = options.operands[skipped : skipped + MAX_VERB_WORDS]
    best = None
    for words, flags in _parse(patterns):
        verb = _match_words(words, operands)
        if verb is None:
            continue
        given = [next(filter(options.has, spellings), "") for spellings in flags]
        if all(given) and (best is None or len(verb + given) > len(best)):
            best = verb + given
    return best


_Spellings = tuple[str, ...]


@cache
def _parse(patterns: str) -> list[tuple[list[_Spellings], list[_Spellings]]]:
    parsed = []
    for pattern in filter(str.strip, patterns.split(",")):
        # A long list of spellings may go on after a line break.
        words = [tuple(word.split("|")) for word in " ".join(pattern.split()).replace(" |", "|").split()]
        flags = [word for word in words if word[0].startswith("-")]
        parsed.append(([word for word in words if word not in flags], flags))
    return parsed


def _match_words(words: Sequence[_Spellings], operands: Sequence[str]) -> list[str] | None:
    if not words:
        return []
    spellings = words[0]
    if spellings == ("$",):
        return None if operands else [""]
    if spellings == ("**",):
        for count in range(len(operands)):
            if (rest := _match_words(words[1:], operands[count:])) is not None:
                return [*map(shown, operands[:count]), *rest]
        return None
    if not operands:
        return None
    word = operands[0]
    if word not in spellings and not any("*" in each and fnmatchcase(word, each) for each in spellings):
        return None
    rest = _match_words(words[1:], operands[1:])
    # A word that only a bare `*` matched is data: it counts toward the length, but stays out of reasons.
    return None if rest is None else ["" if spellings == ("*",) and not rest else shown(word), *rest]


@cache
def _harmless(listed: str, *patterns: str) -> frozenset[str]:
    in_patterns = (name for each in patterns for _, flags in _parse(each) for flag in flags for name in flag)
    return frozenset((*_USUALLY_HARMLESS.split(), *listed.split(), *in_patterns))


@cache
def _names(options: str) -> list[str]:
    return [entry.rstrip("=?").partition("|")[0] for entry in options.split()]
