"""The rows of a snapshot's next generation, and the room that their copies take."""

import time
from collections.abc import Callable

from shellguard.resources.context import Context
from shellguard.store.content.objects import Batch
from shellguard.store.journal.trees import Row, Tree
from shellguard.store.state import NOT_COUNTED, State, copied_bytes, decode, encode

# Rows are written in parts, which bounds memory and lets other writers in.
ROWS_PER_WRITE = 25_000


class Generation:
    """A row is put at most once between two writes. Paths are bytes, relative to the root."""

    def __init__(self, context: Context, tree: Tree, batch: Batch) -> None:
        self.tree, self.batch = tree, batch
        settings = context.settings
        self.limits = ascii((settings.max_file_size_mb, settings.max_total_size_mb, settings.exclude))
        self._quota = context.cap / 2
        # Unlike the quota, the disk gains nothing when a row gives up its copy, until the store is pruned.
        self._free = context.room_for_extras()
        self._ended: list[tuple[bytes, bytes]] = []
        self._added: list[Row] = []
        self._restamped: list[Row] = []
        # The files whose copies could make way: rank, size, folder and name, the least precious last.
        self._spare: list[tuple[int, int, bytes, bytes]] | None = None

    @property
    def unwritten(self) -> int:
        return len(self._added) + len(self._restamped) + len(self._ended)

    @property
    def room(self) -> float:
        return min(self._quota - self.tree.bytes, self._free)

    def put(self, folder: bytes, name: bytes, has_row: bool, state: State | None, stamp: bytes | None = None) -> None:
        """A row's stamp has its gap appended, so one comparison tells whether either has changed."""
        text = encode(state)
        row = None
        if state and text:
            row = Row(folder, name, text, stamp + state.gap.encode() if stamp and state.gap else stamp, bool(state.gap))
        old = self.tree.state(folder, name) if has_row else None
        if row and old == text:
            self._restamped.append(row)
            return
        if old:
            self._end(folder, name, old)
            # Rows below a late folder stay, masked by its gap, so that the next scan need not read them again.
            if " folder " in old and not (state and state.kind == "folder" and state.gap in ("", "late")):
                for entry in self.tree.below(folder + b"/" + name if name else b""):
                    self._end(*entry)
        if row:
            self._added.append(row)
            self.tree.bytes += (size := copied_bytes(state))
            self._free -= size

    def _end(self, folder: bytes, name: bytes, text: str) -> None:
        self._ended.append((folder, name))
        self.tree.bytes -= copied_bytes(decode(text))

    def has_room(self, size: int, folder: bytes, name: bytes, has_row: bool) -> bool:
        """A new copy takes the place of the row's old one."""
        if size <= self._quota - self.tree.bytes and size <= self._free:
            return True
        return has_row and size <= self.room + copied_bytes(decode(self.tree.state(folder, name)))

    def make_room(self, size: int, rank: int, rank_of: Callable[[bytes, State], int | None], deadline: float) -> None:
        """Let the copies of less precious files go. `rank_of` gives None for a file that never makes way."""
        if size > min(self._quota, self._free):
            return
        if self._spare is None:
            self.write()
            self._spare = sorted(self._find_spare(rank_of, deadline))
        # A little more than is needed, since each round is a write.
        wanted, leaving = size - self.room + self._quota / 50, []
        while self._spare and self._spare[-1][0] > rank and wanted > 0:
            leaving.append(self._spare.pop())
            wanted -= leaving[-1][1]
        if not leaving or wanted > self._quota / 50:
            self._spare += reversed(leaving)
            return
        self.write()
        for _, _, folder, name in leaving:
            if (state := decode(self.tree.state(folder, name))) and copied_bytes(state):
                self.put(folder, name, True, state._replace(content="", lines=NOT_COUNTED, gap="space"))
        self.write()

    def _find_spare(
        self, rank_of: Callable[[bytes, State], int | None], deadline: float
    ) -> list[tuple[int, int, bytes, bytes]]:
        spare = []
        for number, (folder, name, text) in enumerate(self.tree.below(b"")):
            if number > ROWS_PER_WRITE and time.monotonic() > deadline:
                break
            state = decode(text)
            if state and copied_bytes(state) and (rank := rank_of(folder + b"/" + name, state)) is not None:
                spare.append((rank, state.size, folder, name))
        return spare

    def write(self) -> None:
        self.batch.commit()
        self.tree.write(self._ended, self._added, self._restamped, self.limits)
        self._ended, self._added, self._restamped = [], [], []
