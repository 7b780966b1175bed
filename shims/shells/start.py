"""Where a shell's hooks enter Python: `start.py SITE (begin | finish) ARG...`."""

import sys

# The hooks isolate Python from a project's PYTHONPATH and PYTHONHOME, which also hides a user's own packages.
sys.path.append(sys.argv[1])

try:
    from shellguard.runner.typed_lines import main

    main(sys.argv[2:])
except Exception as error:
    # A broken installation must never lock anybody out of their shell.
    sys.exit(f"shellguard: warning: it is broken ({error!r}), so this line has no undo")
