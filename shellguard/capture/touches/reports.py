"""Answers the library's reports about one command. No failure here may stop the program that waits."""

import errno
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import cast

from shellguard.capture.relay import relay
from shellguard.capture.touches.board import Board
from shellguard.capture.touches.consent import user_agrees
from shellguard.capture.touches.mounts import our_names
from shellguard.capture.touches.renames import renaming
from shellguard.capture.touches.saver import CheckpointGone
from shellguard.capture.touches.seen import StoreTouched
from shellguard.capture.touches.tracker import Tracker, is_forbidden
from shellguard.errors import Refused, ShellguardError
from shellguard.model.phrases import touches as say
from shellguard.model.phrases.guarding import CHANGED_UNSAVED
from shellguard.model.remark import Remark, worded
from shellguard.model.touch import Touch, Verb
from shellguard.resources.files.reader import unpack
from shellguard.store.records import Unsaved
from shellguard.system.bugs import record_bug
from shellguard.system.paths import is_within
from shellguard.system.processes import carrying, is_alive, program_name
from shellguard.system.quick import socket
from shellguard.wire.frames import Message

_MOST_REMARKS = 3


class Reports:
    def __init__(self, token: str, env: Mapping[str, str], board: Board) -> None:
        self._token, self._env, self._board = token, env, board
        self._mounts = os.readlink("/proc/self/ns/mnt")
        self._tracker: Tracker | None = None
        self._offered: dict[int, str] = {}
        self._remarks_made = 0
        # Once asked, the user has answered for the rest of the command.
        self._may_lose: bool | None = None
        self._has_hit_a_bug = self.is_checkpoint_gone = False

    def answer(self, message: Message, connection: socket.socket) -> Message:
        reply: Message = {"ok": ["1"]}
        self._attempt(lambda tracker: reply.update(self._judge(tracker, message, connection)))
        return reply

    def hold(self, message: Message, connection: socket.socket) -> Message:
        reply: Message = {"ok": ["1"]}

        def hold(tracker: Tracker) -> None:
            pid = _peer(connection)
            outcome = tracker.connect(_address(message), pid, lambda text: user_agrees(pid, text, connection.fileno()))
            reply.update({"other": {"settled": ["1"]}, "refused": {"errno": [str(errno.EPERM)]}}.get(outcome, {}))

        self._attempt(hold)
        return reply

    def flush(self) -> None:
        self._attempt(self._flush)

    def end(self, survivors: Iterable[int]) -> None:
        def end(tracker: Tracker) -> None:
            self._withdraw_offers(tracker)
            # Survivors have to show again which paths they have a hand in.
            self._board.unsettle()
            self._tell_losses(tracker, tracker.end(survivors))
            self._flush(tracker)

        self._attempt(end)

    def leave(self) -> None:
        """Another attendant takes over, which knows only what the journal does."""
        self._attempt(self._withdraw_offers)
        self._attempt(Tracker.record_all)

    def is_deserted(self) -> bool:
        with suppress(ShellguardError):
            try:
                checkpoint = self._tracking().checkpoint()
            except CheckpointGone:
                self.is_checkpoint_gone = True
                return True
            lives = any(is_alive(process, checkpoint.started) for process in checkpoint.processes)
            return bool(checkpoint.processes) and not lives and not carrying(self._token, None)
        return False

    def _tracking(self) -> Tracker:
        self._tracker = self._tracker or Tracker(self._token, self._env)
        return self._tracker

    def _attempt(self, job: Callable[[Tracker], object]) -> None:
        try:
            self._catch_up(tracker := self._tracking())
            job(tracker)
        except CheckpointGone:
            self.is_checkpoint_gone = True
        except Exception as error:
            self._board.lose_sight()
            if not isinstance(error, ShellguardError) and not self._has_hit_a_bug:
                self._has_hit_a_bug = True
                record_bug(error, self._env)

    def _catch_up(self, tracker: Tracker) -> None:
        """Take in the reports that needed no answer, a folder before what it holds."""
        for path, offer, pid in sorted(self._board.take_told()):
            if not offer:
                tracker.seen.screen([Touch("made", path)], pid)
                # The library takes the path as settled now, but a file that has no copy may be renamed to it.
                if path in tracker.seen.carried.paths:
                    self._board.unsettle()
            elif offer in self._offered:
                tracker.confirm_guess(self._offered.pop(offer), pid)

    def _make_offers(self, tracker: Tracker) -> None:
        for path, stamp in tracker.take_new_guesses():
            info = unpack(stamp)
            self._offered[self._board.offer(info.device, info.inode, info.ctime_ns, self._offered)] = path

    def _withdraw_offers(self, tracker: Tracker) -> None:
        if self._offered:
            self._board.withdraw_offers()
            self._catch_up(tracker)
            self._offered.clear()

    def _flush(self, tracker: Tracker) -> None:
        tracker.flush(lambda: self._withdraw_offers(tracker))
        if tracker.tidy():
            self._board.unsettle()
        if tracker.seen.has_overflowed:
            self._board.lose_sight()

    def _judge(self, tracker: Tracker, message: Message, connection: socket.socket) -> Message:
        pid = _peer(connection)
        given = [*message["path"], *message.get("to", ())]
        paths = our_names(pid, given, self._mounts)
        touches = _touches(message, paths)
        try:
            if touches and (error := self._save(tracker, touches, pid, connection)):
                return {"errno": [str(error)]}
        except StoreTouched as touched:
            # SQLite tries to open its files for writing even to read them.
            if not os.path.basename(paths[0]).startswith("journal.db") or touches[0].verb in ("unlink", "move"):
                self._tell(tracker, say.STORE_PROTECTED(program=program_name(pid), path=touched.args[0]))
            return {"errno": [str(errno.EROFS)]}
        self._make_offers(tracker)
        return _shortcuts(tracker, paths[0]) if paths == given else {}

    def _save(self, tracker: Tracker, touches: list[Touch], pid: int, connection: socket.socket) -> int:
        """The errno with which the call has to fail, or zero."""
        on_loss = tracker.settings.on_loss
        try:
            self._tell_losses(tracker, tracker.touch(touches, pid, force=on_loss == "warn" or bool(self._may_lose)))
            return 0
        except Refused as refusal:
            if is_forbidden(touches[0]):
                return errno.EACCES
            program, path, cause = program_name(pid), touches[-1].path, refusal.message
        if on_loss == "ask" and self._may_lose is None:
            question = f"{program} is about to change {path}, but {cause}. Let it go on, without undo for that?"
            self._may_lose = user_agrees(pid, question, connection.fileno())
            return self._save(tracker, touches, pid, connection)
        self._tell(tracker, say.CHANGE_REFUSED(program=program, path=path, cause=cause), say.LOSS_HINT())
        return errno.EPERM

    def _tell_losses(self, tracker: Tracker, losses: list[Unsaved]) -> None:
        for loss in losses:
            self._tell(tracker, CHANGED_UNSAVED(path=loss.path, reason=loss.reason))

    def _tell(self, tracker: Tracker, *remarks: Remark) -> None:
        """Whoever finishes the checkpoint says it, since the program's stderr is the program's."""
        self._remarks_made += 1
        with suppress(ShellguardError):
            if self._remarks_made <= _MOST_REMARKS:
                relay(tracker.home, tracker.checkpoint(), None, worded(list(remarks)))


def _peer(connection: socket.socket) -> int:
    return int.from_bytes(connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 4), sys.byteorder)


def _address(message: Message) -> tuple[str, int] | str:
    if "path" in message:
        return message["path"][0]
    ip = bytes.fromhex(message["ip"][0])
    return socket.inet_ntop(socket.AF_INET if len(ip) == 4 else socket.AF_INET6, ip), int(message["key"][0], 16)


def _touches(message: Message, paths: list[str]) -> list[Touch]:
    verb = message["verb"][0]
    if verb == "rename":
        return renaming(paths[0], paths[1], int(message["flags"][0]))
    if verb == "link":
        return [Touch("link", paths[0]), Touch("create", paths[1])]
    return [Touch(cast(Verb, verb), paths[0])]


def _shortcuts(tracker: Tracker, path: str) -> Message:
    """What the library need not ask about any more."""
    seen, reply = tracker.seen, Message()
    if not is_within(path, tracker.home):
        reply["open"] = ["1"]
    # In the background, each path of a tree that was saved has to be claimed anew.
    if (tree := seen.tree_around(path)) and not (seen.is_background and tree in seen.trees):
        reply["tree"] = [str(len(os.fsencode(tree)))]
    elif seen.knows(path):
        reply["settled"] = ["1"]
    return reply
