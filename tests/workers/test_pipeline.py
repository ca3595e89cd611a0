import cv2
import numpy as np
import pytest
from pydantic import TypeAdapter

from models.gate import FIRST_URGENCY
from tests.support import videos
from tests.support.analysis import DEFAULTS, analyse
from workers.pipeline import Memory, Options, Pipeline
from workers.video.file import open_video


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    path = videos.write(tmp_path_factory.mktemp("videos") / "scene.mp4", videos.scene(8, fps=25, speed=120), fps=25)
    with path.open("rb") as file, open_video(file) as video:
        return list(video)


def run(models, frames, memory=None, missions=DEFAULTS):
    pipeline = Pipeline(models, Options(missions, threshold=0.01), memory)
    for frame in frames:
        pipeline.feed(frame)
    return pipeline.take().rows, pipeline.memory


def test_every_frame_has_a_score_that_later_frames_do_not_change(models, frames):
    whole, start = run(models, frames)[0], run(models, frames[:77])[0]
    assert whole[:, 0] == pytest.approx(np.arange(200) / 25)
    assert ((whole[:, 1:] >= 0) & (whole[:, 1:] <= 1)).all()
    assert len(set(whole[:, 1])) > 10
    assert (whole[:77] == start).all()


def test_stored_memory_carries_on_with_the_same_scores(models, frames):
    memories = TypeAdapter(Memory)
    start, memory = run(models, frames[:77])
    rest = run(models, frames[77:], memories.validate_json(memories.dump_json(memory)))[0]
    assert (np.concatenate([start, rest]) == run(models, frames)[0]).all()


def test_a_mission_scores_the_same_whichever_others_are_on(models, frames):
    alone, among = run(models, frames[:1], missions=["fire"])[0], run(models, frames[:1])[0]
    assert alone[0, 2] == among[0, 2 + DEFAULTS.index("fire")]


def test_still_picture_is_encoded_only_every_five_seconds(models, tmp_path):
    path = videos.write(tmp_path / "still.mp4", videos.scene(21, speed=0))
    with path.open("rb") as file, open_video(file) as video:
        assert run(models, video)[1].gate.looks == 5


def test_busy_pipeline_looks_less_often_but_still_looks(models, frames):
    busy = Pipeline(models, Options(DEFAULTS))
    for frame in frames:
        busy.feed(frame, least_urgency=FIRST_URGENCY)
    assert 2 <= busy.memory.gate.looks < run(models, frames)[1].gate.looks


def test_threshold_zero_makes_the_whole_video_one_event(models, short_video):
    [event] = analyse(models, short_video, threshold=0).events
    assert (event.start_s, event.end_s) == pytest.approx((0, 4))


@pytest.mark.parametrize("level", [0, 128, 255])
def test_blank_video_is_no_incident(models, tmp_path, level):
    assert (
        analyse(models, videos.write(tmp_path / "v.mp4", [np.full((240, 320, 3), level, np.uint8)] * 30)).events == []
    )


def test_event_lasts_as_long_as_the_fire_and_ends_soon_after(models, footage, tmp_path):
    fire = videos.pictures(footage / "incidents/Arson016.mp4", 40, 59, every=3)
    calm = videos.pictures(footage / "incidents/Normal_Videos_641.mp4", 0, 20, every=3)
    [event] = analyse(models, videos.write(tmp_path / "spliced.mp4", fire * 2 + calm)).events
    assert event.peak.label == "fire"
    assert event.start_s < 2
    assert 38 <= event.end_s <= 38 + 10


def test_black_bars_do_not_hide_a_fire(models, footage, tmp_path):
    fire = videos.pictures(footage / "incidents/Arson016.mp4", 42, 46, every=3)
    boxed = [cv2.copyMakeBorder(each, 100, 100, 160, 160, cv2.BORDER_CONSTANT) for each in fire]
    plain, barred = (analyse(models, videos.write(tmp_path / "v.mp4", each)).score.max() for each in (fire, boxed))
    assert barred == pytest.approx(plain, abs=0.03)


@pytest.mark.parametrize("name", ["one-by-one-person-detection.mp4", "town-centre-1080p.mp4"])
def test_quiet_footage_has_no_event(models, footage, name):
    assert analyse(models, footage / "quiet" / name).events == []
