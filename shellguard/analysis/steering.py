"""Variables that make a program run other code, take more options, or write a file."""

from collections.abc import Mapping

from shellguard.analysis.call import Call, Unknown

# What may be named as a pager or an editor without a doubt.
PLAIN_PROGRAMS = ("", "cat", "less", "more", "true", "false", ":")

_LOADER = (
    *("LD_PRELOAD", "LD_AUDIT", "LD_LIBRARY_PATH", "LD_DEBUG_OUTPUT", "LD_PROFILE", "GCONV_PATH"),
    *("DYLD_INSERT_LIBRARIES", "DYLD_LIBRARY_PATH"),
)
_GIT = """PAGER EDITOR VISUAL GIT_PAGER GIT_EDITOR GIT_SEQUENCE_EDITOR GIT_SSH GIT_SSH_COMMAND GIT_ASKPASS GIT_TRACE
    GIT_TRACE_CURL GIT_TRACE_PACKET GIT_TRACE_PERFORMANCE GIT_TRACE_SETUP GIT_TRACE2 GIT_TRACE2_EVENT GIT_TRACE2_PERF"""
_OWN = {
    "git": _GIT,
    "man": "PAGER MANPAGER MANOPT",
    "less": "LESS LESSOPEN LESSCLOSE",
    "rg": "RIPGREP_CONFIG_PATH",
    "curl": "SSLKEYLOGFILE",
    "zip": "ZIP ZIPOPT",
    "unzip": "UNZIP UNZIPOPT",
    **dict.fromkeys(("xz", "unxz"), "XZ_OPT XZ_DEFAULTS"),
    **dict.fromkeys(("bzip2", "bunzip2"), "BZIP BZIP2"),
}


def doubt_variables(call: Call, usual_env: Mapping[str, str]) -> None:
    """Only those that the line sets: the caller's own are part of how the program always runs."""
    for name in _LOADER:
        if call.env.get(name) and call.env[name] != usual_env.get(name):
            call.doubt(f"{name} can make {call.program[:60]} do anything")
    for name in _OWN.get(call.program, "").split():
        value = call.env.get(name, "")
        # Under sudo, one of the caller's is either kept or dropped.
        is_usual = value == usual_env.get(name) or (isinstance(value, Unknown) and value == f"${name}")
        if not is_usual and value not in PLAIN_PROGRAMS and not value.isdecimal():
            call.doubt(f"{name} may make {call.program} write a file or run another program")
