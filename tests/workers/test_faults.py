"""Whatever dies, an accepted upload ends once, with the scores and events of a calm run."""

import signal
import subprocess
from contextlib import suppress

import psutil
import pytest
import redis

from tests.support.service import Service, assert_stops_whole, environment, eventually


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("faults"), lease_s=3, video_workers=2) as running:
        yield running


def outcome(service, video_id):
    video, scores = service.ended(video_id), service.get(f"/videos/{video_id}/scores")
    events = [(event["start_s"], event["peak_s"], event["end_s"], event["label"]) for event in service.events(video_id)]
    return video["status"], video["frames"], scores, events


@pytest.fixture(scope="module")
def calm(service, long_video):
    status, frames, _, events = result = outcome(service, service.upload(long_video, threshold="0"))
    assert (status, frames, len(events)) == ("done", 1200, 1)
    return result


@pytest.fixture
def under_way(service, long_video, calm):
    eventually(service.is_ready)
    video_id = service.upload(long_video, threshold="0")
    eventually(lambda: service.get(f"/videos/{video_id}")["frames"])
    return video_id


def reader_of(service, video_id):
    for process in service.processes("part videos"):
        with suppress(psutil.Error):
            if any(video_id in file.path for file in process.open_files()):
                return process
    return None


def test_killed_worker_is_replaced_and_resumes_where_it_stopped(service, under_way, calm):
    before = service.get(f"/videos/{under_way}/scores")["t"]
    for process in service.processes("part videos"):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    counts = []
    eventually(
        lambda: counts.append((video := service.get(f"/videos/{under_way}"))["frames"]) or video["status"] == "done"
    )
    assert min(counts) >= len(before)
    assert outcome(service, under_way) == calm


def test_paused_worker_that_wakes_up_writes_nothing(service, under_way, calm):
    reader = reader_of(service, under_way)
    reader.suspend()
    try:
        eventually(lambda: service.get(f"/videos/{under_way}")["status"] == "done")
    finally:
        reader.resume()
    eventually(lambda: reader_of(service, under_way) is None)
    assert outcome(service, under_way) == calm


def test_kill_of_everything_loses_nothing(service, under_way, calm, short_video):
    waiting = [service.upload(short_video) for _ in range(3)]
    for process in [psutil.Process(service.process.pid), *service.processes()]:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    service.process.wait()
    service.start()
    assert outcome(service, under_way) == calm
    assert [service.ended(each)["frames"] for each in waiting] == [40] * 3


def test_killed_database_comes_back_and_the_video_ends(service, under_way, calm):
    service.processes("bin/postgres")[0].kill()
    eventually(lambda: "postgres ended" in service.log and service.is_ready())
    assert outcome(service, under_way) == calm


def test_emptied_broker_loses_nothing(service, short_video):
    [worker] = [each for each in service.processes("part videos") if each.ppid() == service.process.pid]
    worker.suspend()
    try:
        ids = [service.upload(short_video) for _ in range(4)]
        with redis.Redis(unix_socket_path=service.addresses["broker_url"].removeprefix("redis+socket://")) as broker:
            assert broker.llen("videos") >= 3
            broker.flushall()
    finally:
        worker.resume()
    assert [service.ended(each)["status"] for each in ids] == ["done"] * 4


def test_upload_is_accepted_while_the_broker_is_down(service, short_video):
    service.processes("valkey-server")[0].kill()
    assert service.analyse(short_video)["frames"] == 40


def test_file_that_crashes_the_decoder_fails_alone_with_a_cause(service, long_video, short_video):
    eventually(service.is_ready)
    poison, innocent = service.upload(long_video), service.upload(short_video)

    def has_failed():
        if reader := reader_of(service, poison):
            with suppress(psutil.NoSuchProcess):
                reader.send_signal(signal.SIGSEGV)
        return service.get(f"/videos/{poison}")["status"] == "failed"

    eventually(has_failed)
    assert "decoder crashed" in service.get(f"/videos/{poison}")["error"]
    assert service.ended(innocent)["status"] == "done"


def test_another_worker_takes_a_camera_over_and_none_watches_it_twice(service, relay, walking):
    eventually(service.is_ready)
    arguments = [*service.command, "worker", "--queues", "cameras"]
    with relay.play(walking) as player:
        camera_id = service.add_camera(walking, url=player.url, threshold=0)
        service.camera_once(camera_id, "watching")
        [first] = service.processes("part cameras")
        with subprocess.Popen(arguments, env=environment(data_dir=service.data_dir, lease_s=3)) as second:
            first.suspend()
            try:
                eventually(lambda: len(service.events(camera_id=camera_id)) == 2)
                first.resume()
                eventually(lambda: relay.readers(player.url) == 1)
            finally:
                first.resume()
                second.terminate()
        eventually(lambda: len(service.events(camera_id=camera_id)) == 3)  # The first has it again.
        first.kill()
        eventually(lambda: len(service.events(camera_id=camera_id)) == 4)
        camera, scores = service.get(f"/cameras/{camera_id}"), service.get(f"/cameras/{camera_id}/scores")
        ends = [event["end_s"] for event in service.events(camera_id=camera_id)]
        told = [each["type"] for each in service.notices(camera_id=camera_id) if not each["event"]]
        service.send("DELETE", f"/cameras/{camera_id}")
    assert (camera["status"], camera["baseline"]["seconds"] > 59) == ("watching", True)
    assert [end_s is None for end_s in ends] == [False, False, False, True]
    assert told == ["camera.online", "camera.offline"] * 3 + ["camera.online"]
    assert scores["t"] == sorted(set(scores["t"]))
    assert [gap["reason"] for gap in scores["gaps"]].count("offline") >= 2


def test_killed_api_comes_back_and_sigterm_in_mid_video_leaves_nothing_running(service, under_way):
    service.processes("oddsight api")[0].kill()
    eventually(lambda: "the API ended" in service.log and service.is_ready())
    assert_stops_whole(service, signal.SIGTERM)
