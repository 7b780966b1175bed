"""A Python whose private modules have changed, while the documented ones work as before."""

import hashlib  # noqa: F401
import signal  # noqa: F401
import socket  # noqa: F401
import sys

sys.modules.update(_signal=type(sys)("_signal"), _socket=None, _blake2=None)
