"""The life of a guarded command. Every entrance goes through this, and differs only in its audience and launcher."""

from shellguard.errors import NeedsApproval, ShellguardError
from shellguard.model.reply import Begun, Finished, Worded
from shellguard.model.request import Begin, Command, Ended, Finish, Line, Paths, PutBack
from shellguard.runner.audience import Audience
from shellguard.runner.client import Client
from shellguard.runner.invoked import new_token
from shellguard.system.traced import is_traced

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from shellguard.model.request import Standing
    from shellguard.runner.launchers import Launcher


class GuardedRun:
    """One checkpoint. Hooks and typed lines finish in another process, which gives the `token` again."""

    def __init__(
        self,
        client: Client,
        audience: Audience,
        token: str | None = None,
        *,
        standing: "Standing" = "own",
        approved: bool = False,
        unprotected: bool = False,
    ) -> None:
        self.client, self.audience, self.token = client, audience, token or new_token()
        self._standing, self._approved, self._unprotected = standing, approved, unprotected
        # It is, or may be: a request that is interrupted may still have been carried out.
        self.is_open = False
        # The reply for each piece of work that has begun.
        self.parts: list[Begun] = []
        # Its id, once it is finished. None if there was no change and no effect.
        self.checkpoint: int | None = None
        # Once it has been put back: what could not be.
        self.shortfalls: tuple[Worded, ...] | None = None

    def begin(self, *works: Command | Paths) -> None:
        """Save what each may destroy. If any must not start, this raises Refused and leaves nothing open."""
        try:
            for work in works:
                self._begin(work)
        except BaseException:
            self.audience.restart()
            self.abandon(Ended(cancelled=True))
            raise

    def finish(self, ended: Ended) -> Finished:
        finished = self._record(ended)
        self.audience.tell(finished.remarks)
        return finished

    def abandon(self, ended: Ended) -> None:
        """Finish while another exception is on its way, which must not be hidden."""
        try:
            if self.is_open:
                self.finish(ended)
        except ShellguardError:
            pass

    def run(self, command: Command, launcher: "Launcher", verify: Line | None = None) -> int:
        """Run a command, and then its check. Returns the exit code of the last, negative for a signal."""
        self.begin(command, *filter(None, [verify]))
        if not self.is_open and verify is None:
            return launcher.run_last(command, self.parts[0])
        return self._carry_out(lambda: launcher.run(command, self.parts[0]), launcher, verify)

    def change(self, paths: Paths, act: "Callable[[], object]", launcher: "Launcher", verify: Line | None) -> int:
        """The same for work that is a function."""
        self.begin(paths, *filter(None, [verify]))

        def work() -> int:
            act()
            return 0

        return self._carry_out(work, launcher, verify)

    def put_back(self, failed_check: str = "") -> None:
        """Roll back the finished checkpoint."""
        if self.checkpoint is not None:
            request = PutBack(self.client.caller, self.checkpoint, failed_check)
            self.shortfalls = self.client.ask(request, Finished, self.audience.progress, once=True).remarks

    def _begin(self, work: Command | Paths) -> None:
        request = Begin(
            self.token,
            self.client.caller,
            work,
            self._standing,
            approved=self._approved,
            unprotected=self._unprotected,
            supervised=is_traced(self.client.home),
            is_later=bool(self.parts),
        )
        try:
            begun = self._open(request)
        except NeedsApproval as question:
            if not self.audience.approves(work.text, question):
                raise
            begun = self._open(request.replace(approved=True))
        # An adopted checkpoint has the hook's token.
        self.token = begun.token if begun.wait and begun.token else self.token
        self.parts.append(begun)
        self.audience.tell(begun.remarks)

    def _open(self, request: Begin) -> Begun:
        was_open, self.is_open = self.is_open, True
        try:
            begun = self.client.ask(request, Begun, self.audience.progress)
        except ShellguardError:
            self.is_open = was_open
            raise
        self.is_open = was_open or begun.wait
        return begun

    def _carry_out(self, work: "Callable[[], int]", launcher: "Launcher", verify: Line | None) -> int:
        """The check is part of the checkpoint, so that whatever it leaves behind is put back too."""
        try:
            code, check = work(), ""
            if verify is not None and code == 0:
                code, check = launcher.run(verify, self.parts[-1]), verify.text
        except BaseException:
            self.abandon(launcher.ended())
            raise
        finished = self._record(launcher.ended().replace(code=code, cancelled=False)) if self.is_open else Finished()
        launcher.release()
        if verify is None or code == 0 or finished.id is None:
            self.audience.tell(finished.remarks)
        else:
            # Notes tell how to take back what is about to be taken back.
            self.audience.tell(tuple(remark for remark in finished.remarks if remark.level != "note"))
            self.put_back(check)
        return code

    def _record(self, ended: Ended) -> Finished:
        self.audience.restart()
        finished = self.client.ask(Finish(self.token, self.client.caller, ended), Finished, self.audience.progress)
        self.is_open, self.checkpoint = False, finished.id
        return finished
