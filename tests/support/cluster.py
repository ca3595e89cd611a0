"""Two APIs and two workers that share no folder, on Postgres, Redis and S3 over TCP. All are on loopback.

Each part runs the command that docker-compose.yml gives its service.
"""

import json
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import s3fs
from psycopg.pq import PGconn, Ping

from app.settings import Settings
from app.store import database
from oddsight import embedded, programs
from tests.support.service import COMMAND, Client, environment, eventually, free_port

KEY, SECRET = "the cluster's admin key", "the cluster's secret key"
S3_LOGIN = {"AWS_ACCESS_KEY_ID": "cluster", "AWS_SECRET_ACCESS_KEY": SECRET}
WEED = """
    -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -s3 -s3.port.iceberg=0 -s3.localSocket=s3.socket
    -filer.localSocket=filer.socket -master.telemetry=false -master.raftHashicorp -master.volumeSizeLimitMB=64
    -volume.max=100
"""


def _peers():
    return programs.install(["seaweedfs 4.*", "redis-server", "docker-compose"], Settings().cache_dir)


def compose(**secrets):
    arguments = ["--file", Path(__file__).parents[2] / "docker-compose.yml", "--env-file", os.devnull]
    command = [_peers() / "docker-compose", *arguments, "--profile", "gpu", "config", "--format", "json"]
    return subprocess.run(command, env=environment() | secrets, capture_output=True, text=True)


def composed():
    return json.loads(compose(POSTGRES_PASSWORD="a", ODDSIGHT_SECRET_KEY="b").stdout)["services"]


class Process:
    def __init__(self, folder, command, **options):
        self.folder, self._command, self._options = folder, list(map(str, command)), options
        self.start()

    def start(self):
        with (self.folder / "log").open("ab") as log:
            self.popen = subprocess.Popen(self._command, cwd=self.folder, stdout=log, stderr=log, **self._options)

    def family(self):
        with suppress(psutil.NoSuchProcess):
            return [head := psutil.Process(self.popen.pid), *head.children(recursive=True)]
        return []

    def signal(self, which):
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                process.send_signal(which)

    def kill(self):
        family = self.family() if self.popen.poll() is None else []
        for which in (signal.SIGSTOP, signal.SIGKILL) * bool(family):  # Stopped first, so that none starts another.
            self.signal(which)
        self.popen.wait()
        psutil.wait_procs(family, 2)

    @property
    def log(self):
        return (self.folder / "log").read_text()


class Cluster:
    def __init__(self, queues=None, **settings):
        """`queues` replaces those of the workers."""
        self.parts, self._queues, self._settings = {}, queues, settings

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="oddsight-cluster-", dir="/tmp"))
        self.folder.chmod(0o711)  # Under root, Postgres is another user.
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for part in reversed(self.parts.values()):
            part.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    def sessions(self):
        return database.sessions(self.settings["database_url"])

    def run(self, *arguments, **settings):
        env = self._environment(self.folder / "command", **settings)
        return subprocess.run([*COMMAND, *map(str, arguments)], env=env, capture_output=True, text=True)

    def _start(self):
        self.settings = {"admin_key": KEY, "secret_key": SECRET, "log_format": "json", "video_workers": 1}
        self.settings |= {"database_url": self._postgres(), "broker_url": self._redis(), "storage_url": self._bucket()}
        self.settings |= self._settings
        services, self.apis = composed(), [Client(free_port(), KEY) for _ in range(2)]
        assert not (migrated := self.run(*services["migrate"]["command"])).returncode, migrated.stderr
        for number, api in enumerate(self.apis):
            self._part(f"api{number}", *services["api"]["command"], "--host", "127.0.0.1", "--port", api.port)
            worker = services["worker"]["command"]
            self._part(f"worker{number}", *worker[:-1], self._queues or worker[-1])
        self._part("beat", *services["beat"]["command"])
        eventually(lambda: all(api.is_ready() for api in self.apis), 300)

    def _postgres(self):
        folder, port = programs.install(embedded.SPECS, Settings().cache_dir), free_port()
        (data := self._folder("postgres") / "data").mkdir(mode=0o700)
        if user := {"user": "nobody"} if os.geteuid() == 0 else {}:
            shutil.chown(data, **user)
        initdb = [folder / "initdb", "-D", data, "-U", "oddsight", "-E", "UTF8", "-A", "trust"]
        subprocess.run(initdb, cwd=data, check=True, capture_output=True, **user)
        self._add("postgres", folder / "postgres", "-D", data, "-h127.0.0.1", f"-p{port}", "-k", "", "-N200", **user)
        url = f"postgresql://oddsight@127.0.0.1:{port}/postgres"
        eventually(lambda: PGconn.ping(url.encode()) == Ping.OK)
        return url

    def _redis(self):
        self._add(
            "redis", _peers() / "redis-server", "--bind", "127.0.0.1", "--port", port := free_port(), "--save", ""
        )
        return f"redis://127.0.0.1:{port}/0"

    def _bucket(self):
        ports = {
            f"{name}.port{kind}": free_port() for name in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
        }
        options = [*WEED.split(), *(f"-{name}={port}" for name, port in ports.items())]
        self._add("s3", _peers() / "weed", "server", *options, env=environment() | S3_LOGIN)
        self._s3 = f"http://127.0.0.1:{ports['s3.port']}"
        eventually(lambda: "Start Seaweed S3" in self.parts["s3"].log)
        files = s3fs.S3FileSystem(endpoint_url=self._s3, key="cluster", secret=SECRET)
        files.mkdir("oddsight")
        files.pipe("oddsight/first", bytes(100_000))  # The first write makes the volumes.
        return "s3://oddsight/blobs"

    def _part(self, name, *arguments):
        folder = self._folder(name)
        shutil.copytree(Settings().cache_dir / "encoders", folder / "cache/encoders")
        self._add(name, *COMMAND, *arguments, env=self._environment(folder))

    def _environment(self, folder, **settings):
        own = {"data_dir": folder / "data", "cache_dir": folder / "cache"}
        s3 = S3_LOGIN | {"AWS_ENDPOINT_URL": self._s3}
        local = {"AWS_DEFAULT_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true", "NO_PROXY": "127.0.0.1"}
        return environment(**self.settings | own | settings) | s3 | local

    def _add(self, name, *command, **options):
        self.parts[name] = Process(self._folder(name), command, **options)

    def _folder(self, name):
        (folder := self.folder / name).mkdir(exist_ok=True)
        return folder
