"""Peak memory of the analysis processes and of the API: `python -m benchmarks.memory`."""

import tempfile
from pathlib import Path

from tests.support import videos
from tests.support.service import Service, eventually

UPLOAD_BYTES = 2 * 10**9


def peak_mb(service, pattern):
    statuses = (Path(f"/proc/{each.pid}/status").read_text() for each in service.processes(pattern))
    return max(int(status.split("VmHWM:")[1].split()[0]) for status in statuses) // 1000


def main():
    with tempfile.TemporaryDirectory() as name, Service(folder := Path(name), video_workers=1) as service:
        part = videos.write(folder / "part.mp4", videos.scene(10, fps=25, size=(1920, 1080)), fps=25)
        for minutes in (1, 10):
            video_id = service.upload(videos.repeat(part, folder / "long.mp4", minutes * 6))
            eventually(lambda path=f"/videos/{video_id}": service.get(path)["status"] == "done", 1800)
            print(f"analysis process, {minutes} min of 1080p: {peak_mb(service, 'part videos')} MB")
        with (large := folder / "large.mp4").open("wb") as file:
            file.truncate(UPLOAD_BYTES)
        service.upload(large)
        print(f"API, during a {UPLOAD_BYTES // 10**9} GB upload: {peak_mb(service, 'oddsight api')} MB")


if __name__ == "__main__":
    main()
