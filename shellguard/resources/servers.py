"""The data folders of database servers. While a server lives, its files are neither claimed nor written."""

import os
from collections.abc import Iterable, Iterator, Mapping

from shellguard.gitrepo.config import read_text
from shellguard.model.phrases import units
from shellguard.model.remark import Remark
from shellguard.resources.scene import Scene
from shellguard.resources.whole import WholeFolder, only_deletes
from shellguard.store.records import Change
from shellguard.store.state import REDIS_DUMP, REDIS_HEADERS, State
from shellguard.system.folder_users import is_locked, may_be_running, working_in, writing_in


class DataFolder(WholeFolder):
    has_server = True
    # Files that a running server locks. A lock shows from any container.
    locks: tuple[str, ...] = ()
    # A file that has content only while a server runs, or after it has crashed.
    running_mark = ""
    # Files that are written once, when the folder is set up.
    birth_marks: tuple[str, ...] = ()

    def user(self, root: str) -> Remark | None:
        if process := working_in(root, self.programs) or writing_in(root):
            return units.IN_USE_BY(server=process)
        is_held = any(is_locked(f"{root}/{name}") for name in self.locks)
        return units.IN_USE_BY(server="a running server") if is_held else None

    def is_sound(self, root: str, states: Mapping[str, State]) -> bool:
        """A copy that was taken under a running server is no state that the folder ever had."""
        return not _has_content(states.get(f"{root}/{self.running_mark}"))

    def compare(self, scene: Scene, root: str, changes: Mapping[str, Change]) -> Iterable[Change]:
        if not self._was_destroyed(scene, root) and self._was_served(scene, root, changes):
            # A server that the command started or stopped is traced with it, and its writes are still its own.
            mark = scene.seen.get(f"{root}/{self.running_mark}")
            is_mixed = mark is not None and not only_deletes(changes.values())
            is_new = mark is not None and mark.before is None
            changes = {
                path: change
                for path, change in changes.items()
                if (change.author == "named" and not is_mixed) or (path.endswith(self.settings) and not is_new)
            }
        return super().compare(scene, root, changes)

    def _was_destroyed(self, scene: Scene, root: str) -> bool:
        """No server removes its own folder or sets it up afresh, so then all of the change is the command's."""
        marks = filter(None, (scene.seen.get(f"{root}/{name}") for name in self.birth_marks))
        is_gone = root in scene.seen and scene.seen[root].after is None
        return is_gone or any(c.before and (c.after is None or c.before.mtime_ns != c.after.mtime_ns) for c in marks)

    def _was_served(self, scene: Scene, root: str, changes: Mapping[str, Change]) -> bool:
        """Whether a server has the folder now, or had it when the command began."""
        if self.running_mark and not only_deletes(changes.values()):
            mark = f"{root}/{self.running_mark}"
            change = scene.seen.get(mark)
            if _has_content(change.before) if change else any(scene.heads(mark)):
                return True
        return self.user(root) is not None


def _has_content(state: State | None) -> bool:
    return state is not None and state.size > 0


class PostgresFolder(DataFolder):
    kind, title = "postgres-folder", "PostgreSQL data"
    programs = ("postgres", "postmaster")
    running_mark, birth_marks = "postmaster.pid", ("PG_VERSION",)
    sentinels = ("global/pg_control",)
    incidental = ("log/", "postmaster.opts")
    settings = (".conf",)

    def is_at(self, scene: Scene, folder: str) -> bool:
        return scene.has(folder, "PG_VERSION") and (scene.has(folder, "global") or scene.has(folder, "base"))

    def user(self, root: str) -> Remark | None:
        """It locks no file, so where its process cannot be seen, only its pid file tells."""
        if found := super().user(root):
            return found
        pid, folder, started, *_ = (*read_text(f"{root}/{self.running_mark}").splitlines(), "", "", "")
        if not pid.isdecimal():
            return None
        # A server that knows the folder by another name is in a container, where its pid means something else.
        is_elsewhere = bool(folder) and os.path.realpath(folder) != root
        is_alive = is_elsewhere or may_be_running(int(pid), int(started) if started.isdecimal() else None)
        return units.PID_FILE_LEFT(name=self.running_mark) if is_alive else None


class MysqlFolder(DataFolder):
    kind, title = "mysql-folder", "MySQL data"
    programs = ("mysqld", "mariadbd")
    locks = ("ibdata1", "aria_log_control")
    running_mark, birth_marks = "ibtmp1", ("auto.cnf", "mysql/db.opt")
    sentinels = ("ibdata1", "ib_logfile0", "#innodb_redo", "aria_log_control")
    settings = ("my.cnf",)

    def is_at(self, scene: Scene, folder: str) -> bool:
        return scene.has(folder, "ibdata1") and any(scene.has(folder, name) for name in ("mysql", *self.sentinels[1:]))


class MongoFolder(DataFolder):
    kind, title = "mongo-folder", "MongoDB data"
    programs = ("mongod",)
    locks = ("WiredTiger.lock",)
    running_mark, birth_marks = "mongod.lock", ("WiredTiger",)
    sentinels = ("WiredTiger.turtle",)
    incidental = ("diagnostic.data",)
    settings = (".conf",)

    def is_at(self, scene: Scene, folder: str) -> bool:
        return scene.has(folder, "WiredTiger") and (
            scene.has(folder, "mongod.lock") or scene.has(folder, "WiredTiger.turtle")
        )


class RedisFiles(DataFolder):
    """Redis and Valkey often work in a project's own folder. The unit is a dump, or the folder of append-only files."""

    kind, title = "redis-files", "Redis data"
    programs = ("redis-server", "valkey-server", "keydb-server")
    sentinels = ("",)
    _LOGS = (".incr.aof", ".base.aof", ".base.rdb")

    def is_at(self, scene: Scene, folder: str) -> bool:
        # A log is named NAME.NUMBER.incr.aof, and listed in NAME.manifest.
        logs = (os.path.basename(path) for path in scene.changed_in(folder) if path.endswith(self._LOGS))
        names = {"appendonly.aof", *(log.rsplit(".", 3)[0] for log in logs)}
        return any(scene.has(folder, name + ".manifest") for name in names)

    def among(self, scene: Scene, loose: Iterable[Change]) -> Iterator[tuple[str, str]]:
        for path, before, after, *_ in loose:
            is_dump = (before and before.lines == REDIS_DUMP) or (after and after.lines == REDIS_DUMP)
            # A large file may have been saved unread, and before Redis 7 the log was one file.
            if is_dump or (path.endswith((".rdb", ".aof")) and scene.starts_with(path, *REDIS_HEADERS, b"*2\r\n$6")):
                yield path, path

    def user(self, root: str) -> Remark | None:
        process = working_in(os.path.dirname(root), self.programs)
        return units.IN_USE_BY(server=process) if process else super().user(root)

    def compare(self, scene: Scene, root: str, changes: Mapping[str, Change]) -> Iterator[Change]:
        for change in super().compare(scene, root, changes):
            # Redis leaves no sign of having run, and it writes its dump as it stops.
            is_doubtful = change.author == "inferred" and change.before and change.after
            yield change._replace(author="unsure") if is_doubtful else change
