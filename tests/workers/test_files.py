"""Files as recorders, phones and bad copies really make them."""

import http.server
import threading
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from models.gate import CALM_S
from tests.support import videos
from tests.support.analysis import analyse
from workers.video import clip
from workers.video.decoding import VideoError
from workers.video.file import open_video


def frames_of(path):
    with path.open("rb") as file, open_video(file) as video:
        return list(video), video.warnings()


def times_of(path):
    return np.array([frame.t_s for frame in frames_of(path)[0]])


@pytest.fixture(scope="module")
def fire(footage):
    """Fourteen seconds at ten frames a second, with a fire from about the seventh."""
    return videos.pictures(footage / "incidents/Arson016.mp4", 29, 43, every=3)


@pytest.fixture(scope="module")
def clean(models, fire, tmp_path_factory):
    return analyse(models, videos.write(tmp_path_factory.mktemp("clean") / "clean.mp4", fire))


def assert_same_events(found, clean):
    [event], [expected] = found.events, clean.events
    assert event.peak.label == expected.peak.label == "fire"
    assert event.start_s == pytest.approx(expected.start_s, abs=CALM_S)
    assert event.end_s == pytest.approx(expected.end_s, abs=0.3)
    assert found.t == pytest.approx(clean.t, abs=0.02)


def wide_pixels(container, stream):
    stream.codec_context.sample_aspect_ratio = Fraction(2)


def cover_art(container, stream):
    cover = container.add_stream("mjpeg")
    cover.codec_context.width, cover.codec_context.height, cover.codec_context.pix_fmt, cover.disposition = (
        800,
        800,
        "yuvj420p",
        av.stream.Disposition.attached_pic,
    )
    return [*videos.silence(container), *cover.encode(av.VideoFrame(800, 800, "yuvj420p")), *cover.encode()]


def broken_sound(container, stream):
    packets = videos.silence(container)
    for packet in packets:
        packet.update(b"\x55" * packet.size)
    return packets


FORMS = {
    "mov h265": {"form": "mov", "codec": "libx265"},
    "mkv av1": {"form": "matroska", "codec": "libsvtav1"},
    "webm vp9": {"form": "webm", "codec": "libvpx-vp9"},
    "avi h264": {"form": "avi"},
    "avi mpeg4": {"form": "avi", "codec": "mpeg4"},
    "avi mjpeg": {"form": "avi", "codec": "mjpeg", "pix_fmt": "yuvj420p"},
    "ts": {"form": "mpegts"},
    "ps": {"form": "mpeg"},
    "flv": {"form": "flv"},
    "asf": {"form": "asf", "codec": "wmv2"},
    "raw h264": {"form": "h264"},
    "raw h265": {"form": "hevc", "codec": "libx265"},
    "ten bits": {"form": "mp4", "pix_fmt": "yuv420p10le"},
    "interlaced": {"form": "mp4", "options": {"flags": "+ildct+ilme"}},
    "cover art": {"form": "mp4", "prepare": cover_art},
    "broken sound": {"form": "mp4", "prepare": broken_sound},
    "late start": {"form": "matroska", "times": 5000 + np.arange(140) / 10},
}


@pytest.mark.parametrize("form", FORMS)
def test_any_usual_form_gives_the_events_of_the_clean_file(models, fire, clean, tmp_path, form):
    found = analyse(models, videos.write(tmp_path / "misnamed.txt", fire, **FORMS[form]))
    assert_same_events(found, clean)
    assert found.size_wh == (320, 240)
    assert [("assumed" in each) for each in found.warnings] == [True] * form.startswith("raw")


def test_dav_export_gives_the_same_events(models, fire, clean, tmp_path):
    assert_same_events(analyse(models, videos.write_dav(tmp_path / "export.dav", fire)), clean)


def test_odd_size_gives_the_same_events(models, fire, clean, tmp_path):
    path = videos.write(tmp_path / "odd.mkv", [cv2.resize(each, (427, 319)) for each in fire], pix_fmt="yuv444p")
    found = analyse(models, path)
    assert_same_events(found, clean)
    assert found.size_wh == (427, 319)


def test_grey_video_gives_the_same_events(models, footage, tmp_path):
    fight = videos.pictures(footage / "incidents/Fighting033.mp4", 17, 28, every=3)
    colour, grey = (
        analyse(models, videos.write(tmp_path / f"{each}.mkv", fight, pix_fmt=each)) for each in ("yuv420p", "gray")
    )
    assert [event.start_s for event in grey.events] == pytest.approx(
        [event.start_s for event in colour.events], abs=1.5
    )
    assert len(grey.events) == 1


def test_wide_pixels_are_shown_square(models, fire, clean, tmp_path):
    narrow = [cv2.resize(cv2.resize(each, (640, 480)), (320, 480)) for each in fire]
    found = analyse(models, videos.write(tmp_path / "wide.mp4", narrow, prepare=wide_pixels))
    assert_same_events(found, clean)
    assert found.size_wh == (640, 480)


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_phone_video_is_analysed_and_shown_upright(models, fire, clean, tmp_path, turns):
    def tag(container, stream):
        stream.set_display_rotation(90 * turns)

    found = analyse(
        models, videos.write(tmp_path / "phone.mp4", [np.rot90(each, -turns) for each in fire], prepare=tag)
    )
    assert_same_events(found, clean)
    peak = found.events[0].peak
    key_frame = cv2.imdecode(np.frombuffer(peak.jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)
    assert cv2.absdiff(key_frame, fire[round(peak.t_s * 10)]).mean() < 6


def test_change_of_resolution_carries_on_with_the_same_masks(models, fire, clean, tmp_path):
    first = videos.write(tmp_path / "a.ts", fire[:50])
    second = videos.write(tmp_path / "b.ts", [cv2.resize(each, (640, 480)) for each in fire[50:]])
    (path := tmp_path / "both.ts").write_bytes(first.read_bytes() + second.read_bytes())
    found = analyse(models, path)
    assert_same_events(found, clean)
    assert analyse(models, path, ["fire"], masks=[[(0.25, 0), (0.8, 0), (0.8, 0.7), (0.25, 0.7)]]).events == []


def test_variable_frame_rate_follows_the_timestamps(tmp_path):
    times = np.cumsum(np.random.default_rng(0).choice([0.02, 0.05, 0.3], 40))
    assert times_of(videos.write(tmp_path / "v.mkv", videos.scene(4), times=times)) == pytest.approx(times - times[0])


def test_pause_in_a_recording_is_a_gap_that_ends_the_event(models, fire, tmp_path):
    times = np.arange(140) / 10 + 600 * (np.arange(140) >= 120)
    found = analyse(models, videos.write(tmp_path / "paused.mkv", fire, times=times))
    assert [(gap.from_s, gap.to_s, gap.reason) for gap in found.gaps] == [(11.9, 612, "no frames")]
    assert found.events[0].end_s == pytest.approx(12, abs=0.1)


def test_clock_that_is_reset_still_gives_a_rising_timeline(tmp_path):
    part = videos.write(tmp_path / "part.ts", videos.scene(3)).read_bytes()
    (path := tmp_path / "twice.ts").write_bytes(part * 2)
    assert times_of(path) == pytest.approx(np.arange(60) / 10, abs=0.01)


@pytest.mark.parametrize(
    ("name", "codec"), [("v.mp4", "libx264"), ("v.ts", "libx264"), ("v.mp4", "libx265"), ("v.avi", "mpeg4")]
)
def test_damage_is_a_gap_with_a_warning_and_no_incident(models, fire, clean, tmp_path, name, codec):
    found = analyse(models, videos.damage(videos.write(tmp_path / name, fire, codec=codec), 0.2, 0.25))
    assert "damaged" in found.warnings[0]
    [gap] = found.gaps
    assert 1 < gap.from_s < gap.to_s < 7
    assert len(set(found.score[(found.t >= gap.from_s) & (found.t <= gap.to_s)])) == 1
    assert [event.peak.label for event in found.events] == ["fire"]
    assert found.events[0].start_s > gap.to_s


@pytest.mark.parametrize(("name", "muxer"), [("v.mp4", {"movflags": "faststart"}), ("v.mkv", {}), ("v.avi", {})])
def test_cut_off_file_is_read_as_far_as_it_goes(tmp_path, name, muxer):
    path = videos.write(tmp_path / name, videos.scene(10), muxer=muxer)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    frames, warnings = frames_of(path)
    assert 30 < len(frames) < 70
    assert any("cut off" in each or "damaged" in each for each in warnings)


def sound_only(path, form):
    with av.open(str(path), "w", format=form) as container:
        container.mux(videos.silence(container))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path, good: path.write_bytes(b""), "empty"),
        (lambda path, good: path.write_bytes(good.read_bytes()[:5000]), "no readable index"),
        (lambda path, good: sound_only(path, "mp4"), "sound but no video"),
        (lambda path, good: sound_only(path, "adts"), "sound but no video"),
        (lambda path, good: path.write_bytes(b"%PDF-1.7\n" + b"Minutes of the meeting.\n" * 500), "not a video"),
        (lambda path, good: path.write_bytes(cv2.imencode(".jpg", next(videos.scene(1)))[1]), "still picture"),
        (lambda path, good: path.write_text(f"ffconcat version 1.0\nfile '{good}'\n"), "playlist"),
        (lambda path, good: videos.write(path, videos.scene(0.2), times=[0, 25 * 3600]), "limit is 24"),
        (lambda path, good: path.write_bytes(b"YUV4MPEG2 W9000 H9000 F25:1 C420\nFRAME\n"), "9000×9000"),
    ],
)
def test_what_cannot_be_analysed_is_refused_with_its_cause(tmp_path, short_video, make, cause):
    make(path := tmp_path / "video.mkv" if "24" in cause else tmp_path / "video.mp4", short_video)
    with pytest.raises(VideoError, match=cause):
        frames_of(path)


def test_playlist_fetches_nothing(tmp_path):
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        lines = ["#EXTM3U", "#EXT-X-TARGETDURATION:1", "#EXTINF:1,", f"http://127.0.0.1:{server.server_port}/a.ts"]
        (path := tmp_path / "list.m3u8").write_text("\n".join([*lines, "#EXT-X-ENDLIST"]))
        with pytest.raises(VideoError, match="playlist"):
            frames_of(path)
        server.shutdown()
    assert asked == []


def test_eight_hour_recording_is_within_the_limits(tmp_path):
    assert times_of(videos.write(tmp_path / "v.mkv", videos.scene(0.9), times=np.arange(9) * 3600))[-1] == 8 * 3600


@pytest.mark.parametrize("form", ["mp4", "matroska", "mpegts", "mpeg", "avi", "flv", "h264"])
def test_reading_carries_on_exactly_after_any_position(tmp_path, form):
    def summary(frames):
        return [(frame.t_s, frame.pixels((32, 24), "gray").tobytes()) for frame in frames]

    path = videos.write(tmp_path / "video", videos.scene(9), form=form)
    whole = summary(frames_of(path)[0])
    for stop in (1, 20, 21, 47, 66, 89, 90):
        with path.open("rb") as file:
            with open_video(file) as video:
                before = summary(frame for _, frame in zip(range(stop), video, strict=False))
            with open_video(file, video.position) as rest:
                assert before + summary(rest) == whole


@pytest.mark.parametrize(
    "made",
    [
        {},
        {"codec": "mjpeg", "pix_fmt": "yuvj420p"},
        {"pix_fmt": "yuv444p"},
        {"prepare": lambda _, stream: stream.set_display_rotation(90)},
    ],
    ids=["usual", "full-range", "4:4:4", "turned"],
)
def test_clip_shows_the_video_upright_and_in_its_own_colours(tmp_path, made):
    frames, _ = frames_of(videos.write(tmp_path / "video.mov", videos.scene(1, size=(330, 242)), **made))
    clip.encode(frames, str(tmp_path / "clip.mp4"))
    shown = videos.pictures(tmp_path / "clip.mp4")
    assert len(shown) == len(frames)
    assert cv2.absdiff(shown[0], frames[0].pixels(frames[0].size_wh, "rgb24")).mean() < 3
