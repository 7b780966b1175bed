"""Where a shell's hooks enter Python: `start.py SITE (begin | finish) ARG...`."""

import sys

# The hooks isolate Python from a project's PYTHONPATH and PYTHONHOME, which also hides a user's own packages.
sys.path.append(sys.argv[1])

from shellguard.runner.prompt import main

main(sys.argv[2:])
