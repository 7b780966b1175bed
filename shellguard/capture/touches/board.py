"""Memory that a command's processes share with shellguard. It works when the socket does not.

shims/native/board.c has the same layout.
"""

import mmap
import os
import struct
from collections.abc import Container

from shellguard.wire.frames import Message, decode

SUFFIX = ".board"
_SIZE, _LAYOUT = 163840, 1
_WORD = struct.Struct("=I")
_IS_OPEN, _PULSE, _GIVEN_UP_AT, _HAS_LOST_SIGHT, _NOTES_LENGTH, _HAS_DOUBTS, _WAS_LEFT_WHOLE, _TIMES_TOLD = range(
    0, 32, 4
)
_SETTLED, _NOTED, _NOTES, _OFFERS, _TOLD_STATES, _TOLD = 32, 32768, 40960, 65536, 98304, 98560
_TOLD_SLOT, _FILLED = struct.Struct("=QI244s"), b"\2"
_OFFER_SLOTS, _OFFER_REACH, _MIXER = 4093, 4, 0x9E3779B97F4A7C15


class Board:
    """Raises OSError if the station at this address has none."""

    def __init__(self, address: str, *, create: bool = False) -> None:
        descriptor = os.open(address + SUFFIX, os.O_RDWR | (os.O_CREAT | os.O_EXCL if create else 0), 0o600)
        try:
            if create:
                # Written in full: on a full disk, a store into a hole would kill the program that made it.
                os.write(descriptor, (_WORD.pack(_LAYOUT) + _WORD.pack(1)).ljust(_SIZE, b"\0"))
            self._memory = mmap.mmap(descriptor, _SIZE)
        except (OSError, ValueError) as error:
            if create:
                os.unlink(address + SUFFIX)
            raise OSError("the board is not whole") from error
        finally:
            os.close(descriptor)

    def _get(self, place: int) -> int:
        return int(_WORD.unpack_from(self._memory, place)[0])

    def _set(self, place: int, value: int) -> None:
        # One aligned store, which `pack_into` is not: that zeroes the word first.
        memoryview(self._memory).cast("I")[place // _WORD.size] = value

    @property
    def pulse(self) -> int:
        return self._get(_PULSE)

    def beat(self) -> None:
        self._set(_PULSE, self.pulse % 2**31 + 1)

    @property
    def was_given_up_on(self) -> bool:
        return bool(self._get(_GIVEN_UP_AT))

    @property
    def is_stalled(self) -> bool:
        return self._get(_GIVEN_UP_AT) == self.pulse

    @property
    def has_lost_sight(self) -> bool:
        return bool(self._get(_HAS_LOST_SIGHT))

    def lose_sight(self) -> None:
        self._set(_HAS_LOST_SIGHT, 1)

    @property
    def has_doubts(self) -> bool:
        """It was known from the start that some of the command would go unseen."""
        return bool(self._get(_HAS_DOUBTS))

    @has_doubts.setter
    def has_doubts(self, value: bool) -> None:
        self._set(_HAS_DOUBTS, value)

    @property
    def was_left_whole(self) -> bool:
        """The attendant recorded all that it heard, and left because the command's processes had."""
        return bool(self._get(_WAS_LEFT_WHOLE))

    def leave_whole(self) -> None:
        self._set(_WAS_LEFT_WHOLE, 1)

    def notes(self) -> Message:
        """`ran` lists the programs that loaded the library, and `missed` what was destroyed while nobody answered."""
        return decode(self._memory[_NOTES : min(_NOTES + self._get(_NOTES_LENGTH), _OFFERS)])

    def offer(self, device: int, inode: int, ctime_ns: int, standing: Container[int]) -> int:
        """Let a file that is saved already be changed without asking. `take_told` gives the result if it is."""
        identity = (((device * _MIXER + inode) * _MIXER + ctime_ns) << 1 | 1) % 2**64
        offers, own = memoryview(self._memory)[_OFFERS:_TOLD_STATES].cast("Q"), inode % _OFFER_SLOTS
        offers[next((slot for slot in range(own, own + _OFFER_REACH) if offers[slot] not in standing), own)] = identity
        return identity

    def withdraw_offers(self) -> None:
        self._memory[_OFFERS:_TOLD_STATES] = bytes(_TOLD_STATES - _OFFERS)
        # A system call, so that every process sees this before we look at what they have told.
        os.sched_yield()

    @property
    def was_told(self) -> bool:
        return bool(self._get(_TIMES_TOLD))

    def take_told(self) -> list[tuple[str, int, int]]:
        """The reports that needed no answer: a path that is being made, or else an offer that was taken, and a pid."""
        told, state = [], _TOLD_STATES - 1
        while (state := self._memory.find(_FILLED, state + 1, _TOLD)) >= 0:
            offer, pid, path = _TOLD_SLOT.unpack_from(self._memory, _TOLD + (state - _TOLD_STATES) * _TOLD_SLOT.size)
            self._memory[state] = 0
            told.append((os.fsdecode(path.partition(b"\0")[0]), offer, pid))
        return told

    def unsettle(self) -> None:
        """Have every path reported anew."""
        self._memory[_SETTLED:_NOTED] = bytes(_NOTED - _SETTLED)

    def close(self) -> None:
        """From now on, the library stands aside in whatever process still has it."""
        self._set(_IS_OPEN, 0)
