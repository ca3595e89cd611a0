"""A real `oddsight up`, and a client for it."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
import uuid
from contextlib import suppress

import httpx
import psutil

from app.store import database

COMMAND = [sys.executable, "-P", "-m", "oddsight"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def eventually(condition, within_s=90):
    """The condition's first true value."""
    deadline = time.monotonic() + within_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return value


def environment(**settings):
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not re.match("ODDSIGHT_(?!CACHE_DIR)|OMP_NUM_THREADS", name)
    }
    return inherited | {f"ODDSIGHT_{name.upper()}": str(value) for name, value in settings.items()}


def command(*arguments, **settings):
    return subprocess.run([*COMMAND, *map(str, arguments)], env=environment(**settings), capture_output=True, text=True)


class Client:
    def __init__(self, port, key=None):
        self.port, self.url, self.key = port, f"http://127.0.0.1:{port}", key
        self.http = httpx.Client(
            base_url=self.url, timeout=60, trust_env=False, headers={"Authorization": f"Bearer {key}"}
        )

    def is_ready(self):
        with suppress(httpx.TransportError):
            return self.http.get("/readyz").is_success
        return False

    def get(self, path, **params):
        reply = self.http.get(f"/v1{path}", params=params)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def post_video(self, path, headers=None, name=None, **fields):
        with path.open("rb") as file:
            form = {"describe": "false"} | fields
            return self.http.post("/v1/videos", files={"file": (name or path.name, file)}, data=form, headers=headers)

    def upload(self, path, **fields):
        reply = self.post_video(path, **fields)
        assert reply.status_code == 202, reply.text
        return reply.json()["id"]

    def ended(self, video_id):
        eventually(lambda: self.get(f"/videos/{video_id}")["status"] not in ("queued", "running"))
        return self.get(f"/videos/{video_id}")

    def analyse(self, path, **fields):
        video = self.ended(self.upload(path, **fields))
        assert video["status"] == "done", video["error"]
        return video

    def events(self, video_id=None, **filters):
        filters |= {"video_id": video_id} if video_id else {}
        return self.get("/events", sort="started_at", **filters)["items"]

    def send(self, method, path, /, **body):
        reply = self.http.request(method, f"/v1{path}", json=body or None)
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None

    def add_camera(self, baseline=None, **settings):
        """With a baseline, it is learnt before the camera gets its URL."""
        url = settings.pop("url", None)
        camera_id = self.send("POST", "/cameras", name=uuid.uuid4().hex, **{"describe": False} | settings)["id"]
        if baseline:
            self.analyse(baseline, camera_id=camera_id, purpose="baseline")
        if url:
            self.send("PATCH", f"/cameras/{camera_id}", url=url)
        return camera_id

    def camera_once(self, camera_id, *statuses, within_s=60):
        def reached():
            return (camera := self.get(f"/cameras/{camera_id}"))["status"] in statuses and camera

        return eventually(reached, within_s)

    def notices(self, after=0, **filters):
        """Those that the event stream has now. It ends each batch with a pause."""
        found = []
        with suppress(httpx.ReadTimeout):
            headers = {"Last-Event-ID": str(after)}
            with self.http.stream("GET", "/v1/events/stream", params=filters, headers=headers, timeout=0.7) as reply:
                for line in reply.iter_lines():
                    found += [json.loads(line[5:])] if line.startswith("data:") else []
        return found


class Service(Client):
    def __init__(self, folder, command=COMMAND, **settings):
        super().__init__(free_port())
        self.folder, self.data_dir = folder, folder / "data"
        self.command, self.environment = command, environment(**settings)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait(30)
        self.http.close()

    def start(self):
        with (self.folder / "log").open("wb") as log:
            arguments = [*self.command, "up", "--port", str(self.port), "--data-dir", self.data_dir]
            self.process = subprocess.Popen(arguments, cwd=self.folder, env=self.environment, stdout=log, stderr=log)
        eventually(lambda: "Ctrl-C" in self.log or self.process.poll() is not None, 900)
        assert self.process.poll() is None, self.log
        self.key = self.key or re.search(r"odd_\S+", self.log)[0]
        self.http.headers["Authorization"] = f"Bearer {self.key}"

    @property
    def log(self):
        return (self.folder / "log").read_text()

    @property
    def addresses(self):
        return json.loads((self.data_dir / "running.json").read_text())

    def sessions(self):
        return database.sessions(self.addresses["database_url"])

    def processes(self, pattern=""):
        found = []
        for child in psutil.Process(self.process.pid).children(recursive=True):
            with suppress(psutil.Error):
                found += [child] if re.search(pattern, " ".join(child.cmdline())) else []
        return found


def assert_stops_whole(service, how):
    def living():
        found = []
        for process in parts:
            with suppress(psutil.NoSuchProcess):
                found += [process] if process.is_running() and process.status() != psutil.STATUS_ZOMBIE else []
        return found

    parts = service.processes()
    service.process.send_signal(how)
    assert service.process.wait(30) == (-how if how == signal.SIGKILL else 0)
    eventually(lambda: not living(), 30 * (how == signal.SIGKILL))
