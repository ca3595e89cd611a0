"""Cameras on loopback: a real mediamtx, files played to it in real time, and an MJPEG server."""

import base64
import hashlib
import itertools
import json
import socket
import subprocess
import threading
import time
import uuid
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import av
import cv2
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from app.settings import Settings
from oddsight import programs
from tests.support.service import eventually, free_port

USERNAME, PASSWORD = "viewer", "Zq7@#%41!^/+x"


class Relay:
    """Anybody may publish, and read paths that start with `open`. Other paths take the login above."""

    def __init__(self, folder, transports=("tcp",)):
        self.folder, self.transports, self.port, self.tls_port = folder, transports, free_port(), free_port()

    def __enter__(self):
        digest = base64.b64encode(hashlib.sha256(PASSWORD.encode()).digest()).decode()
        rtp_port = free_port() // 2 * 2
        config = {
            **dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False),
            "logLevel": "info",
            "rtspTransports": self.transports,
            "rtspEncryption": "optional" if self.transports == ("tcp",) else "no",
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspsAddress": f"127.0.0.1:{self.tls_port}",
            "rtpAddress": f"127.0.0.1:{rtp_port}",
            "rtcpAddress": f"127.0.0.1:{rtp_port + 1}",
            "readTimeout": "60s",
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}, {"action": "read", "path": "~^open"}]},
                {"user": USERNAME, "pass": f"sha256:{digest}", "permissions": [{"action": "read"}]},
            ],
            "paths": {"all_others": {}},
        }
        (self.folder / "mediamtx.yml").write_text(json.dumps(config))
        _write_certificate(self.folder)
        program = programs.install(["mediamtx 1.17.*"], Settings().cache_dir) / "mediamtx"
        with (self.folder / "log").open("wb") as log:
            self.process = subprocess.Popen([program, "mediamtx.yml"], cwd=self.folder, stdout=log, stderr=log)
        eventually(lambda: "[RTSP]" in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()

    @property
    def log(self):
        return (self.folder / "log").read_text()

    def url(self, kind="open"):
        return f"rtsp://127.0.0.1:{self.port}/{kind}-{uuid.uuid4().hex}"

    def connections(self, url):
        """How many have ever read this stream."""
        return self.log.count(f"reading from path '{url.rpartition('/')[2]}'")

    def readers(self, url):
        """How many connections are reading this stream now."""
        lines = [line for line in self.log.splitlines() if "[session " in line]
        sessions = {
            line.split("[session ")[1][:8] for line in lines if f"reading from path '{url.rpartition('/')[2]}'" in line
        }
        return len(sessions - {line.split("[session ")[1][:8] for line in lines if "destroyed" in line})

    def play(self, path, url=None, first=None):
        return Player(url or self.url(), path, first, self.transports[0])


class Player:
    """Plays a file over and over. `show` plays another once, and `first` is looped until then."""

    def __init__(self, url, path, first, transport):
        self.url, self._path, self._transport = url, path, transport
        self.paused, self.starts = False, []
        self._looped, self._next = first or path, None
        self._stopped, self._playing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._play, daemon=True)

    def __enter__(self):
        self._thread.start()
        assert self._playing.wait(20)
        return self

    def __exit__(self, *_):
        self._stopped.set()
        self._thread.join()

    def show(self, path=None):
        """Returns the Unix time at which it began."""
        played, self._next = len(self.starts), path or self._path
        return eventually(lambda: next((t for each, t in self.starts[played:] if each != self._looped), None))

    def _play(self):
        with av.open(self.url, "w", format="rtsp", options={"rtsp_transport": self._transport}) as out:
            with av.open(str(self._looped)) as container:
                stream = out.add_stream_from_template(container.streams.video[0])
            began, sent = time.time(), 0
            while not self._stopped.is_set():
                path, self._next = self._next or self._looped, None
                self.starts.append((path, began + sent / 10))
                with av.open(str(path)) as container:
                    for packet in (each for each in container.demux(video=0) if each.size):
                        if self._stopped.wait(began + sent / 10 - time.time()) or (self._next and path == self._looped):
                            break
                        packet.pts = packet.dts = round(sent / 10 / packet.time_base)
                        packet.stream, sent = stream, sent + 1
                        if not self.paused:
                            out.mux(packet)
                        self._playing.set()


@contextmanager
def serving(handler):
    handler.log_message = lambda *_: None
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def mjpeg(pictures):
    """A handler that streams to whoever has the login, and redirects `/moved`."""
    jpegs = [cv2.imencode(".jpg", picture)[1].tobytes() for picture in pictures]

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path == "/moved":
                return self.answer(302, Location="/video")
            if self.headers["Authorization"] != f"Basic {base64.b64encode(f'{USERNAME}:{PASSWORD}'.encode()).decode()}":
                return self.answer(401, **{"WWW-Authenticate": 'Basic realm="camera"', "Content-Length": "0"})
            self.answer(200, **{"Content-Type": "multipart/x-mixed-replace; boundary=frame"})
            with suppress(OSError):
                for jpeg in itertools.cycle(jpegs):
                    self.wfile.write(
                        b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg)
                    )
                    time.sleep(0.1)
            return None

        def answer(self, status, **headers):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()

    return Handler


@contextmanager
def silent_url():
    """It accepts connections, and never says a word."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"rtsp://127.0.0.1:{server.getsockname()[1]}/stream"


def _write_certificate(folder):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=camera")
    now, pem = datetime.now(UTC), serialization.Encoding.PEM
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(days=1), now + timedelta(days=1))
    (folder / "server.crt").write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem))
    (folder / "server.key").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
