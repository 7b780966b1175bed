"""shellguard itself, so that an agent's look at the log costs no snapshot."""

from shellguard.analysis.call import Call, Unknown
from shellguard.analysis.rules.rule import rule

_LOOKING = ("log", "show", "diff", "explain", "status", "inbox", "--help", "-h", "--version")


@rule("shellguard", reads=["shellguard --help"], doubts=["shellguard run -- make", "shellguard undo"])
def shellguard(call: Call) -> None:
    verb = call.args[0] if call.args else "--help"
    if isinstance(verb, Unknown) or verb not in _LOOKING:
        call.doubt(f"shellguard {verb[:40]} may change any file")
