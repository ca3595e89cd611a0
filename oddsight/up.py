"""`oddsight up`: the whole service on one machine."""

import errno
import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import httpx
from filelock import FileLock, Timeout

from app.settings import Settings
from app.store import keys, workers
from app.store.services import Services
from models.errors import OddsightError
from oddsight import embedded, schema
from oddsight.parts import QUEUES, worker_parts
from oddsight.supervisor import Supervisor, own_part


def up(settings: Settings, host: str, port: int) -> None:
    with _sole_use(settings), embedded.sockets_folder(settings.data_dir) as sockets, Supervisor() as supervisor:
        _check_port(host, port)
        settings = embedded.start(supervisor, settings, sockets)
        for name in ("data_dir", "database_url", "broker_url"):
            supervisor.environment[f"ODDSIGHT_{name.upper()}"] = str(getattr(settings, name))
        services = Services.connect(settings)
        schema.migrate(services)
        with services.sessions.begin() as db:
            workers.forget(db, living_too=True)
        supervisor.run(own_part("preparing the models", "prepare"))
        url = _url({"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host), port)
        from_afar = _url(socket.gethostname(), port) if host in ("0.0.0.0", "::") else url
        supervisor.environment["ODDSIGHT_PUBLIC_URL"] = settings.public_url or from_afar
        for part in (own_part("the API", "api", "--host", host, "--port", str(port)), *worker_parts(QUEUES)):
            supervisor.start(part)
        with httpx.Client(base_url=url, trust_env=False, verify=False) as http:  # Plain HTTP: no certificates to load.
            supervisor.watch(until=lambda: _is_ready(http), give_up_after=10)
        print(_welcome(services, url), flush=True)
        services.hang_up()
        supervisor.watch()
    print("Oddsight has stopped.", flush=True)


@contextmanager
def reached(settings: Settings) -> Iterator[Services]:
    """The services of a running `up`, or those that the settings name, or else the data folder's own, started now."""
    with ExitStack() as stack:
        if not (settings.database_url and settings.broker_url):
            try:
                stack.enter_context(_sole_use(settings))
            except _RunningError:
                settings = embedded.find(settings)
            else:
                sockets = stack.enter_context(embedded.sockets_folder(settings.data_dir))
                settings = embedded.start(stack.enter_context(Supervisor()), settings, sockets)
        stack.callback((services := Services.connect(settings)).hang_up)
        yield services


class _RunningError(OddsightError):
    pass


def _url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextmanager
def _sole_use(settings: Settings) -> Iterator[None]:
    lock = FileLock(settings.data_dir / "up.lock", timeout=0)
    try:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise _RunningError(
            f"Oddsight is already running on the data folder {settings.data_dir}. Use that one, stop it, "
            "or pass another --data-dir."
        ) from None
    except OSError as error:
        raise OddsightError(
            f"Cannot write to {settings.data_dir}: {error.strerror}. Pass another --data-dir."
        ) from error
    try:
        yield
    finally:
        lock.release()


def _check_port(host: str, port: int) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise OddsightError(
                f"Port {port} is in use. Stop what holds it, or choose another: `--port {port + 1}`, "
                f"or `make up PORT={port + 1}`."
            ) from None
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise OddsightError(f"Cannot listen on {host}:{port}: {reason}. Choose another --host or --port.") from error


def _is_ready(http: httpx.Client) -> bool:
    try:
        return http.get("/readyz").is_success
    except httpx.TransportError:
        return False


def _welcome(services: Services, url: str) -> str:
    key = "$ODDSIGHT_ADMIN_KEY"
    with services.sessions.begin() as db:
        runtime = ", ".join(set(workers.runtimes(db, "videos")))
        if services.settings.admin_key:
            about_key = "the one in ODDSIGHT_ADMIN_KEY"
        elif keys.has_admin(db):
            key, about_key = "$KEY", "shown at the first start. If it is lost, run `oddsight keys create`"
        else:
            key = keys.create(db, "first admin", "admin")[1]
            about_key = f"{key}   (shown only this once)"
    return f"""
Oddsight is ready at {url}

  Admin key:  {about_key}
  API docs:   {url}/docs
  Data:       {services.settings.data_dir}
  Encoder:    {runtime}

Open that address and sign in with the key. Or upload a video from here:

  curl -H "Authorization: Bearer {key}" -F file=@video.mp4 {url}/v1/videos

Ctrl-C stops everything.
"""
