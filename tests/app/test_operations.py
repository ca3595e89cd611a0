"""Retention, a full disk, the describer's budget, rate limits and the audit log. No worker serves this database."""

import shutil
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import numpy as np
import pytest
from fastapi.testclient import TestClient
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import SecretStr
from sqlalchemy import delete, select, update

from app.api.main import create_api
from app.store import blobs, events, scores
from app.store.blobs import Blobs
from app.store.series import Gap, Series, joined_gaps
from app.store.tables import Camera, Event, Job, Usage, Video
from models.describer.remote import RemoteModel
from tests.support.chat import chat_server
from workers import describe, describers, leases, retention

DAY_S = 86400


def changed(store, **settings):
    return replace(store, settings=store.settings.model_copy(update={"admin_key": SecretStr("key")} | settings))


def client(store, address="10.0.0.1", **settings):
    return TestClient(
        create_api(changed(store, **settings)), headers={"Authorization": "Bearer key"}, client=(address, 1)
    )


@pytest.fixture
def camera(store):
    camera_id = client(store).post("/v1/cameras", json={"name": uuid4().hex}).json()["id"]
    with store.sessions() as db:
        yield db.get(Camera, camera_id)
    with store.sessions.begin() as db:
        for table in (Video, Camera, Job, Usage):
            db.execute(delete(table))


def series(t, score, gaps=()):
    return Series("model", 0.5, [], ["scene"], np.stack([t, score, score], 1).round(4), list(gaps))


def add_event(store, source, at_s, **columns):
    found = {"label": "fire", "start_s": at_s, "peak_s": at_s, "end_s": at_s + 5, "peak_score": 1, "threshold": 0.5}
    with store.sessions.begin() as db:
        scores.append(db, source, series(at_s + np.arange(5.0), np.ones(5)))
        event = events.record(db, source, uuid4(), found | {"model": "", "reasoning_paths": []})
        db.execute(update(Event).where(Event.id == event.id).values(label="fire", **columns))
    store.blobs.write(blobs.key_frame(source.id, event.id), b"picture")
    return event.id


def add_video(store, days_old, size_bytes=100, **columns):
    blank = {"missions": [], "masks": [], "own_missions": {}, "model_ids": [], "purpose": "analyse", "status": "done"}
    with store.sessions.begin() as db:
        old = datetime.now(UTC) - timedelta(days=days_old)
        db.add(
            video := Video(
                filename="a", sha256="", size_bytes=size_bytes, describe=False, created_at=old, **blank | columns
            )
        )
    return video


def left(store, table):
    with store.sessions() as db:
        return set(db.scalars(select(table.id)))


def test_age_takes_live_data_but_no_confirmed_incident_and_by_default_no_upload(store, camera):
    now_s = round(time.time())
    confirmed = add_event(store, camera, now_s - 40 * DAY_S, verdict="incident")
    old, recent = (add_event(store, camera, now_s - days * DAY_S) for days in (35, 1))
    upload, judged, baseline = add_video(store, 90), add_video(store, 90), add_video(store, 90, purpose="baseline")
    kept = add_event(store, judged, 0, verdict="incident")
    retention.retain(store)
    assert left(store, Event) == {confirmed, recent, kept}
    with store.sessions() as db:
        days = {round((now_s - t) / DAY_S) for part in scores.read(db, camera) for t in part.t}
        assert db.scalar(select(Job.kind).where(Job.subject_id == old)) == "purge"
    assert (days, len(left(store, Video))) == ({40, 1}, 3)
    retention.retain(changed(store, keep_uploads_days=60))
    assert left(store, Video) == {judged.id, baseline.id}
    entry = client(store).get("/v1/admin/audit").json()["items"][0]
    assert (entry["actor"], entry["action"]) == ("retention", f"DELETE /v1/videos/{upload.id}")


def test_size_takes_the_oldest_until_the_rest_fits(store, camera):
    now_s = round(time.time())
    confirmed = add_event(store, camera, now_s - 9 * DAY_S, clip_bytes=100, verdict="incident")
    add_event(store, camera, now_s - 7 * DAY_S, clip_bytes=100)
    _, newer, waiting = add_video(store, 8), add_video(store, 6), add_video(store, 10, status="queued")
    retention.retain(changed(store, max_storage_bytes=320))
    assert (left(store, Event), left(store, Video)) == ({confirmed}, {newer.id, waiting.id})


def test_full_disk_refuses_uploads_clearly_and_still_takes_key_frames(store, camera, tmp_path):
    full = replace(store, blobs=Blobs(str(tmp_path), round(1.3 * shutil.disk_usage(tmp_path).free)))
    reply = client(full).post("/v1/videos", files={"file": ("a.mp4", b"video")})
    assert (reply.status_code, "must stay free" in reply.json()["detail"]) == (507, True)
    assert (left(store, Video), list(tmp_path.iterdir())) == (set(), [])
    detail = client(full).get("/readyz").json()["detail"]
    assert all(each in detail for each in ("No worker for the videos queue", "must stay free"))
    full.blobs.write("frame.jpg", b"picture")
    with pytest.raises(blobs.StorageError):
        Blobs(str(tmp_path), 10**18).write("frame.jpg", b"picture")


def test_describer_that_is_down_or_over_budget_fails_with_the_cause_and_can_be_asked_again(store, camera, monkeypatch):
    event_id, api = add_event(store, camera, time.time()), client(store)

    def work(**settings):
        with store.sessions.begin() as db:
            due = update(Job).where(Job.kind == "describe").values(free_at=datetime(2000, 1, 1, tzinfo=UTC))
            job_id = db.scalar(due.returning(Job.id))
        leases.run(changed(store, **settings), job_id, {"describe": describe.work()}, lambda: False)
        return api.get(f"/v1/events/{event_id}").json()["description"]

    with chat_server() as chat:
        monkeypatch.setattr(describers, "describer", lambda _: RemoteModel("model", chat.url, "key", 5, bytes))
        helpful, chat.reply = chat.reply, lambda _: (429, "{}")
        assert [work()["status"] for _ in range(4)] == ["pending"] * 3 + ["failed"]
        chat.reply = helpful
        assert api.post(f"/v1/events/{event_id}/description").json()["description"]["status"] == "pending"
        assert work(daily_tokens=200) == {
            "status": "ready",
            "text": "A block slides over the ground.",
            "supports_label": True,
            "model": "model",
            "prompt_tokens": 200,
            "completion_tokens": 14,
            "error": None,
        }
        assert [len(api.get(f"/v1/events?supports_label={each}").json()["items"]) for each in (1, 0)] == [1, 0]
        api.post(f"/v1/events/{event_id}/description")
        sent = work(daily_tokens=200)
    assert "budget" in sent["error"]
    assert api.get("/v1/admin/usage").json()["tokens_today"] == 214


def test_guessing_keys_locks_out_the_guesser_and_nobody_else(store):
    api = client(store)

    def status(key, asker=api):
        return asker.get("/v1/me", headers={"Authorization": f"Bearer {key}"}).status_code

    unused = api.post("/v1/admin/keys", json={"role": "viewer"}).json()["key"]
    assert {status("stale") for _ in range(30)} == {401}
    assert [status(f"guess {number}") for number in range(12)] == [401] * 9 + [429] * 3
    assert (status("key"), status(unused), status(unused, TestClient(api.app))) == (200, 429, 200)


def test_key_over_its_rate_is_told_when_to_come_back(store):
    api = client(store, requests_per_minute=3)
    replies = [api.get("/v1/me") for _ in range(4)]
    assert [each.status_code for each in replies] == [200, 200, 200, 429]
    assert 0 < int(replies[-1].headers["Retry-After"]) <= 60


def test_audit_log_says_who_did_what_and_holds_no_secret(store, camera):
    api, event_id = client(store), add_event(store, camera, time.time())
    key = api.post("/v1/admin/keys", json={"role": "operator", "name": "night shift"}).json()
    api.patch(f"/v1/cameras/{camera.id}", json={"password": "hunter2"})
    operator = {"Authorization": f"Bearer {key['key']}"}
    api.put(f"/v1/events/{event_id}/verdict", json={"verdict": "false_alarm"}, headers=operator)
    api.delete(f"/v1/events/{event_id}", headers=operator)
    api.delete(f"/v1/admin/keys/{key['id']}", headers=operator)
    log = api.get("/v1/admin/audit", params={"limit": 5})
    assert [(each["actor_name"], each["status"], each["details"]) for each in log.json()["items"]] == [
        ("night shift", 403, {}),
        ("night shift", 204, {}),
        ("night shift", 200, {"verdict": "false_alarm", "id": str(event_id)}),
        ("ODDSIGHT_ADMIN_KEY", 200, {"password": "set", "id": str(camera.id)}),
        ("ODDSIGHT_ADMIN_KEY", 201, {"role": "operator", "name": "set", "id": key["id"]}),
    ]


@settings(max_examples=8)
@given(seed=st.integers(0, 1000))
def test_rolled_up_scores_read_back_exactly_and_keep_their_peaks_and_gaps(store, seed):
    rng, parts, t_s = np.random.default_rng(seed), [], 1.7e9
    with store.sessions() as db:
        db.add(
            camera := Camera(
                name="rolled", enabled=False, describe=False, false_alarms_per_day=1, zones=[], masks=[], status="idle"
            )
        )
        db.flush()
        for _ in range(60):
            gaps = (
                [Gap(t_s, t_s + (pause_s := float(rng.integers(1, 40_000))), "offline")] if rng.random() < 0.15 else []
            )
            t = t_s + (pause_s if gaps else 0) + np.arange(1, 400) / 4
            parts.append(replace(series(t, rng.random(len(t)), gaps), threshold=float(rng.choice([0.5, 0.6]))))
            parts[-1].rows[::7, 2], t_s = np.nan, float(t[-1])
            scores.append(db, camera, parts[-1])
        rows, whole = np.concatenate([part.rows for part in parts]), list(scores.read(db, camera))
        np.testing.assert_array_equal(np.concatenate([part.rows for part in whole]), rows)
        assert [p.threshold for p in whole for _ in p.t] == [p.threshold for p in parts for _ in p.t]
        for points in (3, 300, 10_000):
            thinned = scores.thinned(db, camera, -np.inf, np.inf, points)
            kept = np.concatenate([part.rows for part in thinned])
            assert len(kept) <= points
            assert (kept[:, 1].max(), joined_gaps(thinned)) == (rows[:, 1].max(), joined_gaps(parts))
            np.testing.assert_array_equal(kept, rows[np.isin(rows[:, 0], kept[:, 0])])
