import csv
import json
import shutil

import av
import cv2
import pytest

from tests.support import street
from tests.support.service import command


def test_json_is_shaped_like_the_api_and_a_bad_file_stops_no_other(service, short_video, tmp_path):
    result = command("scan", tmp_path / "absent.mp4", short_video, "--json", "--threshold", 0, "--no-describe")
    absent, scanned = map(json.loads, result.stdout.splitlines())
    assert (result.returncode, absent["error"]) == (1, "No such file or directory.")
    video_id = service.analyse(short_video, threshold="0")["id"]
    scores, [event] = service.get(f"/videos/{video_id}/scores"), service.events(video_id)
    assert (scanned["file"], scanned["scores"].keys()) == (str(short_video), scores.keys())
    assert scanned["scores"]["score"] == pytest.approx(scores["score"], abs=1e-3)
    assert [(each.keys(), each["label"], each["end_s"]) for each in scanned["events"]] == [
        (event.keys(), event["label"], 4)
    ]


def test_report_has_a_plot_key_frames_clips_and_tables_for_videos_of_one_name(short_video, tmp_path):
    twin, out = shutil.copy(short_video, tmp_path), tmp_path / "report"
    result = command("scan", short_video, twin, "--out", out, "--threshold", 0, "--missions", "Fire", "--no-describe")
    assert "1 event in 00:04" in result.stdout
    for folder in (out / "short", out / "short-2"):
        assert cv2.imread(folder / "scores.png").shape[1] > 1000
        assert cv2.imread(folder / "event-01-fire.jpg").shape == (240, 320, 3)
        with av.open(str(folder / "event-01-fire.mp4")) as clip:
            assert (clip.streams.video[0].codec_context.name, len(list(clip.decode()))) == ("h264", 40)
        with (folder / "events.csv").open() as file:
            assert [row["label"] for row in csv.DictReader(file)] == ["fire"]


def test_unknown_mission_is_named_with_the_choices(short_video):
    result = command("scan", short_video, "--missions", "flood")
    assert (result.returncode, "'flood'" in result.stderr, "water_incident" in result.stderr) == (1, True, True)


def test_baseline_takes_all_the_files_after_it(running, film):
    brief = [film(street.frames(4, seed=seed)) for seed in (2, 3)]
    result = command("scan", running, "--baseline", *brief, "--json", "--no-describe")
    [scanned] = map(json.loads, result.stdout.splitlines())
    assert [(each["label"], "fast" in each["reason"]) for each in scanned["events"]] == [("unusual_activity", True)]
    result = command("scan", "--baseline", brief[0], running)
    assert (result.returncode, "needs 5 s of normal footage" in result.stderr) == (1, True)
