import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.service import COMMAND, Service, assert_stops_whole, command, environment, eventually, free_port

ROOT = Path(__file__).parents[2]


def test_printed_curl_line_uploads_a_video(service, short_video):
    [line] = [each for each in service.log.splitlines() if each.strip().startswith("curl")]
    words = shlex.split(line.replace("video.mp4", str(short_video)))
    assert '"status":"queued"' in subprocess.run([*words, "--noproxy", "*"], capture_output=True, text=True).stdout


def test_second_up_on_the_same_folder_says_what_to_do(service):
    result = command("up", "--port", free_port(), "--data-dir", service.data_dir)
    assert (result.returncode, "already running" in result.stderr, service.is_ready()) == (1, True, True)


def test_busy_port_says_what_to_do(service, tmp_path):
    result = command("up", "--port", service.port, "--data-dir", tmp_path)
    assert (result.returncode, f"--port {service.port + 1}" in result.stderr) == (1, True)


def test_failed_download_says_what_to_do():
    nowhere = environment(encoder="example/absent") | {"HF_ENDPOINT": f"http://127.0.0.1:{free_port()}"}
    result = subprocess.run([*COMMAND, "prepare"], env=nowhere, capture_output=True, text=True)
    assert (result.returncode, "Traceback" in result.stderr) == (1, False)
    assert "Could not download the model example/absent" in result.stderr


def test_bad_setting_is_named():
    assert command("prepare", video_workers="many").stderr.startswith("ODDSIGHT_VIDEO_WORKERS")


@pytest.mark.parametrize(("source", "how"), [("wheel", signal.SIGINT), ("git", signal.SIGKILL)])
def test_installed_elsewhere_it_runs_beside_a_users_own_modules_and_stops_whole(
    tmp_path, short_video, long_video, source, how
):
    pip, target = [sys.executable, "-m", "pip", "--quiet"], tmp_path / "site"
    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT], check=True)
        [requirement] = tmp_path.glob("*.whl")
    subprocess.run([*pip, "install", "--no-deps", "--target", target, requirement], check=True)
    for name in ("app", "models", "workers", "migrations"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('shadowed')")
    service = Service(tmp_path, command=[target / "bin" / "oddsight"])
    service.environment["PYTHONPATH"] = os.fspath(target)
    with service:
        assert service.http.get("/console/main.js").is_success
        video_id = service.upload(long_video)
        eventually(lambda: service.get(f"/videos/{video_id}")["frames"])
        assert_stops_whole(service, how)
    scan = subprocess.run(
        [*service.command, "scan", short_video], cwd=tmp_path, env=service.environment, capture_output=True
    )
    assert b"no event" in scan.stdout
