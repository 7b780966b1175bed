"""Real database servers, each in a folder of the test's and reached only through a socket there."""

import glob
import os
import shutil
import subprocess

import psutil
import pytest

from tests.support import bash, wait_until

_SEARCHED = os.pathsep.join([*glob.glob("/usr/lib/postgresql/*/bin"), "/usr/sbin"])


class Server:
    """`data` is its folder. In a `container` it has other pids, and knows that folder by another path."""

    program = setup = run = client = ""

    def __init__(self, data, sockets, container=False):
        self.data, self._sandbox = data, None
        self._env = os.environ | {"PATH": f"{os.environ['PATH']}:{_SEARCHED}", "SOCKETS": sockets}
        self._env["DATA"] = "/mnt" if container else str(data)
        # PostgreSQL will not run as root.
        self._prefix = ["bwrap", "--dev-bind", "/", "/", "--unshare-user", "--uid", "1000", "--die-with-parent"]
        self._prefix += ["--unshare-pid", "--proc", "/proc", "--bind", str(data), "/mnt"] if container else []
        data.mkdir(mode=0o700, parents=True)
        if not all(shutil.which(name, path=self._env["PATH"]) for name in (self.program, "bwrap")):
            pytest.skip(f"needs {self.program} and bwrap")
        if subprocess.call([*self._prefix, "true"]):
            pytest.skip("needs user namespaces")
        self.set_up()

    def set_up(self):
        subprocess.run([*self._prefix, "sh", "-c", self.setup], env=self._env, check=True, capture_output=True)

    def start(self, **variables):
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        self._sandbox = subprocess.Popen(
            [*self._prefix, "sh", "-c", "exec " + self.run], env=self._env | variables, **quiet
        )
        wait_until(self._answers)

    def stop(self, signal=15):
        if self._sandbox:
            family = psutil.Process(self._sandbox.pid).children(recursive=True)
            next(process for process in family if process.name() == self.program).send_signal(signal)
            self._sandbox.wait(60)
            self._sandbox = None

    def ask(self, text, check=True):
        return bash(self.client, check=check, input=text, env=self._env).strip()

    def _answers(self):
        return self.ask("select 1;", check=False) == "1"

    def add(self, number):
        self.ask(f"create table if not exists t (n int); insert into t values ({number}); {self.flush};")

    def numbers(self):
        return [int(word) for word in self.ask("select n from t order by n;").split()]


class Postgres(Server):
    program, flush = "postgres", "checkpoint"
    setup = 'initdb -N -U app -A trust --wal-segsize=1 "$DATA"'
    run = 'postgres -D "$DATA" -k "$SOCKETS" -F -c listen_addresses= -c shared_buffers=1MB'
    client = 'psql -XqAt -v ON_ERROR_STOP=1 -h "$SOCKETS" -U app postgres'


class MariaDB(Server):
    program, flush = "mariadbd", "flush tables t for export"
    _OPTIONS = '--no-defaults --datadir="$DATA" --innodb-log-file-size=4M --innodb-flush-method=nosync'
    setup = f"mariadb-install-db {_OPTIONS} --auth-root-authentication-method=normal"
    run = f'mariadbd {_OPTIONS} --socket="$SOCKETS/my" --skip-networking'
    client = 'mariadb --no-defaults -S "$SOCKETS/my" -u root -N test'


class Redis(Server):
    program, setup = "redis-server", "true"
    run = 'redis-server --port 0 --unixsocket "$SOCKETS/redis" --dir "$DATA" --appendonly yes --appendfsync always'
    client = 'redis-cli -s "$SOCKETS/redis"'

    def _answers(self):
        return self.ask("ping", check=False) == "PONG"

    def add(self, number):
        self.ask(f"rpush t {number}\nsave")

    def numbers(self):
        return [int(word) for word in self.ask("lrange t 0 -1").split()]
