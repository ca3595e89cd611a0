"""Postgres and Valkey of our own, on private Unix sockets, for when no servers are named."""

import json
import os
import pwd
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil
from psycopg.pq import PGconn, Ping

from app.settings import Settings
from oddsight import programs
from oddsight.supervisor import Part, Supervisor

# Another major version of Postgres could not open existing data.
SPECS = ("postgresql 18.*", "pgvector 0.8.*", "valkey-server 9.*")
ADDRESSES = "running.json"


@contextmanager
def sockets_folder(data_dir: Path) -> Iterator[Path]:
    """Socket paths are limited to about 100 bytes, so they cannot lie in the data folder."""
    folder = Path(tempfile.mkdtemp(prefix="oddsight-", dir="/tmp"))
    folder.chmod(0o711)
    try:
        yield folder
    finally:
        (data_dir / ADDRESSES).unlink(missing_ok=True)
        shutil.rmtree(folder, ignore_errors=True)


def start(supervisor: Supervisor, settings: Settings, sockets: Path) -> Settings:
    """Starts whichever of the two has no URL, and returns the settings with their URLs."""
    urls = {}
    if not (settings.database_url and settings.broker_url):
        folder = programs.install(SPECS, settings.cache_dir)
        if not settings.broker_url:
            urls["broker_url"] = _start_valkey(supervisor, folder, settings.data_dir, sockets)
        if not settings.database_url:
            urls["database_url"] = _start_postgres(
                supervisor, folder, settings.data_dir / "postgres", sockets / "postgres"
            )
    (settings.data_dir / ADDRESSES).write_text(json.dumps(urls))
    return settings.model_copy(update=urls)


def find(settings: Settings) -> Settings:
    """Lets another command use the servers of a running `oddsight up`."""
    path = settings.data_dir / ADDRESSES
    urls = json.loads(path.read_bytes()) if path.exists() else {}
    return settings.model_copy(update={name: url for name, url in urls.items() if not getattr(settings, name)})


def _start_valkey(supervisor: Supervisor, programs: Path, data_dir: Path, sockets: Path) -> str:
    socket = sockets / "valkey"
    private = ["--port", "0", "--unixsocket", str(socket), "--unixsocketperm", "600"]
    forgetful = ["--save", "", "--appendonly", "no", "--loglevel", "warning", "--logfile", "valkey.log"]
    supervisor.start(Part("Valkey", [programs / "valkey-server", *private, *forgetful], data_dir, stops_last=True))
    supervisor.watch(until=socket.exists, give_up_after=3)
    return f"redis+socket://{socket}"


def _start_postgres(supervisor: Supervisor, programs: Path, data: Path, sockets: Path) -> str:
    user = pwd.getpwnam("nobody") if os.geteuid() == 0 else None  # Postgres refuses to run as root.

    def part(program: str, folder: Path, *arguments: str, quiet: bool = False) -> Part:
        # Postgres is started inside its folder and knows it by that alone, so folders above, such as root's home,
        # stay closed.
        place = "/proc/self/cwd" if user and sys.platform == "linux" else folder
        command = [programs / program, "-D", place, *arguments]
        return Part(program, command, folder, user, signal.SIGINT, stops_last=True, quiet=quiet)

    if not data.exists():
        fresh = _private_folder(data.with_suffix(".new"), user)
        supervisor.run(part("initdb", fresh, "-U", "oddsight", "-E", "UTF8", "--locale=C", "--auth=reject", quiet=True))
        fresh.rename(data)
    (data / "pg_hba.conf").write_text("local all oddsight peer map=owner\n")
    (data / "pg_ident.conf").write_text(f'owner "{pwd.getpwuid(os.geteuid()).pw_name}" oddsight\n')
    if user and data.stat().st_uid != user.pw_uid:  # As after copying the folder.
        for path in (data, *data.rglob("*")):
            os.chown(path, user.pw_uid, user.pw_gid, follow_symlinks=False)
    _forget_stale_lock(data)
    options = ("--listen_addresses=", "--log_min_messages=fatal", "--max_connections=200")
    supervisor.start(part("postgres", data, "-k", str(_private_folder(sockets, user)), *options))
    url = f"postgresql://oddsight@/postgres?host={sockets}"
    supervisor.watch(until=lambda: _is_ready(data, url), give_up_after=6)
    return url


def _private_folder(folder: Path, user: pwd.struct_passwd | None) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(mode=0o700)
    if user:
        os.chown(folder, user.pw_uid, user.pw_gid)
    return folder


def _forget_stale_lock(data: Path) -> None:
    """After a power cut the lock's process id may be somebody else's, and Postgres would refuse for ever."""
    lock = data / "postmaster.pid"
    try:
        process = psutil.Process(int(lock.read_text().partition("\n")[0]))
        if process.name() == "postgres" and process.status() != psutil.STATUS_ZOMBIE:
            return
    except FileNotFoundError, ValueError, psutil.NoSuchProcess:
        return
    lock.unlink()


def _is_ready(data: Path, url: str) -> bool:
    try:  # Asking any earlier would fill the log with refusals.
        announced = (data / "postmaster.pid").read_text().split()[-1:] == ["ready"]
    except FileNotFoundError:
        return False
    return announced and PGconn.ping(url.encode()) == Ping.OK
