"""Where a shim enters Python: `start.py SITE STORE PROGRAM ARG...`. Without shellguard, the program still runs."""

import os
import sys

site, store, program, *arguments = sys.argv[1:]
# The shim isolates Python from a build's PYTHONPATH and PYTHONHOME, which also hides a user's own packages.
sys.path.append(site)
try:
    from shellguard.cli.shimmed import main
except Exception as error:
    import signal

    name = os.path.basename(program)
    print(f"shellguard: it cannot start ({error}), so {name} runs without undo", file=sys.stderr, flush=True)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(program, [name, *arguments])
main(store, program, arguments)
