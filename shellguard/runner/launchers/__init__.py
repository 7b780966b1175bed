"""The ways to start a command: by fork, under `--deep`, or as a child of a host program."""

from shellguard.model.reply import Begun
from shellguard.model.request import Command, Ended

# A command that ends sooner is never sampled for effects.
FIRST_SAMPLE_SECONDS = 0.1


class Launcher:
    """Runs the commands of one checkpoint: the work, and then perhaps its check."""

    def run(self, command: Command, begun: Begun) -> int:
        """Run it as `begun` says. Returns its exit code, negative for a signal."""
        raise NotImplementedError

    def run_last(self, command: Command, begun: Begun) -> int:
        """Nothing is left to do after this command, so a launcher may become it."""
        return self.run(command, begun)

    def ended(self) -> Ended:
        """What was seen of the commands so far."""
        raise NotImplementedError

    def release(self) -> None:
        """The checkpoint is finished."""
