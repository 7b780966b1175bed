"""`signal` and `socket` for the thin client, whose start-up they would make half as long again.

Each wraps a built-in module that loads at once. Python promises nothing of that one, so it stands in only while it has
the documented names that are used here. Code is written, and type-checked, against the documented module.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal as signal
    import socket as socket
else:

    def _quickest(name, needed):
        try:
            core = __import__("_" + name)
        except ImportError:
            return __import__(name)
        return core if all(hasattr(core, each) for each in needed.split()) else __import__(name)

    signal = _quickest("signal", "signal getsignal pthread_sigmask valid_signals sigwait SIG_DFL SIG_BLOCK SIGCHLD")
    socket = _quickest("socket", "socket socketpair AF_UNIX SOL_SOCKET")
