"""Where the native client enters Python if the resident process has gone: `ended.py SITE TOKEN CWD CODE`."""

import sys

# Python is isolated from the caller's PYTHONPATH and PYTHONHOME, which also hides a user's own packages.
sys.path.append(sys.argv[1])

try:
    from shellguard.runner.invoked import Invocation
    from shellguard.runner.launchers.native import finish

    finish(Invocation(), *sys.argv[2:])
except Exception as error:
    sys.exit(f"shellguard: warning: it is broken ({error!r}), so the end of this command was not recorded")
