"""Every kind of resource. A new kind is one module, and one line here."""

from shellguard.model.plan import Ref
from shellguard.resources.base import OnDisk, Resource
from shellguard.resources.container_volumes import ContainerVolume
from shellguard.resources.crontab import Crontab
from shellguard.resources.git import GitDirectory
from shellguard.resources.keyspace import Keyspace
from shellguard.resources.remote_refs import RemoteRefs
from shellguard.resources.repositories import Jujutsu, Mercurial
from shellguard.resources.servers import MongoFolder, MysqlFolder, PostgresFolder, RedisFiles
from shellguard.resources.service import Service
from shellguard.resources.sql.engines import MYSQL_OR_MARIADB, POSTGRESQL
from shellguard.resources.sqlite import Sqlite

FILES = OnDisk()
RESOURCES: dict[str, Resource] = {
    resource.kind: resource
    for resource in (
        FILES,
        GitDirectory(),
        Mercurial(),
        Jujutsu(),
        Sqlite(),
        PostgresFolder(),
        MysqlFolder(),
        MongoFolder(),
        RedisFiles(),
        Keyspace(),
        RemoteRefs(),
        ContainerVolume(),
        Crontab(),
        POSTGRESQL,
        MYSQL_OR_MARIADB,
    )
}
ON_DISK = {kind: resource for kind, resource in RESOURCES.items() if isinstance(resource, OnDisk)}


def kind_of(unit: Ref | None) -> OnDisk:
    return ON_DISK[unit.kind] if unit else FILES


def service_of(ref: Ref) -> Service:
    service = RESOURCES[ref.kind]
    assert isinstance(service, Service)
    return service


def entry_of(unit: Ref | None) -> Ref | None:
    """The unit, if reports name it in place of its files."""
    return unit if unit and RESOURCES[unit.kind].is_one_entry else None
