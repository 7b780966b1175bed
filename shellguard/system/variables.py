"""The variables by which a guarded command's processes know their checkpoint. The thin client imports this."""

CHECKPOINT_VARIABLE = "SHELLGUARD_CHECKPOINT"
# Holds the token of the checkpoint that `--unprotected` was given for.
UNPROTECTED_VARIABLE = "SHELLGUARD_UNPROTECTED"
# From the native client to the Python that it hands over to: the milliseconds spent, a colon, and perhaps a token.
HANDED_VARIABLE = "SHELLGUARD_HANDED"
# Where the preload library reports to. It ends in the token.
TOUCHES_VARIABLE = "SHELLGUARD_TOUCHES"
# The same, for a program whose environment was cleared. The library hides it from the program, but not from /proc.
CARRIED_VARIABLE = "SHELLGUARD_CARRIED"
# From the native client to Python: the caller's PYTHONHOME, with which another Python could not start.
PYTHON_HOME_VARIABLE = "SHELLGUARD_PYTHONHOME"
# How the file names of the preload library and its copies start.
LIBRARY_NAME = "shellguard-preload"
# The name of a file that tells a folder of shims, and a copy of one, from a folder of real programs.
SHIMS_MARKER = ".shellguard-shims"
