"""A month of scores, a million events, 200 stream clients, and the console: `python -m benchmarks.load FOOTAGE`.

One camera's day is stored as a live camera stores it, from the real scores of `incidents` played over and over, and
then copied to the other days and cameras.
"""

import asyncio
import json
import random
import sys
import tempfile
import time
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from uuid import UUID

import httpx
import numpy as np
from sqlalchemy import text

from app.store import notices, scores
from app.store.series import Series
from app.store.tables import Camera, ScoreChunk
from tests.support import browser
from tests.support.service import Service

CAMERAS, DAYS, EVENTS, CLIENTS, NOTICES, ASKED = 16, 30, 1_000_000, 200, 300, 40
PERIOD_S = max(scores.GRAINS.values())
LABELS = "ARRAY['unusual_activity', 'unusual_activity', 'fighting', 'fire', 'traffic_accident']"
FILL_EVENTS = f"""
    INSERT INTO events (id, camera_id, revision, label, start_s, peak_s, end_s, started_at, peak_score, threshold,
        model, reasoning_paths, description, clip, blurred, clip_bytes, has_frame, snoozed, verdict)
    SELECT gen_random_uuid(), (:cameras)[1 + n % {CAMERAS}], 1, ({LABELS})[1 + n % 5], t, t, t + 9, to_timestamp(t),
        0.5 + random() / 2, 0.5, 'mission', '[{{"nodes": ["a fire", "flames"], "impact": 0.4}}]',
        jsonb_build_object('status', 'ready', 'text', 'A fire burns on a seat.', 'supports_label', n % 3 = 0),
        '{{"status": "skipped"}}', '{{"status": "skipped"}}', 0, false, false,
        CASE WHEN n % 9973 = 0 THEN 'incident' WHEN n % 7 = 0 THEN 'false_alarm' END
    FROM generate_series(1, {EVENTS}) AS n,
        LATERAL (SELECT :end_s - {DAYS * 86400} * (1 - n / {EVENTS}.0) AS t) AS times
"""


def fill(service, footage, sessions):
    camera_id, end_s = service.add_camera(), time.time() // PERIOD_S * PERIOD_S
    played = [service.analyse(path, camera_id=camera_id)["id"] for path in sorted(footage.glob("incidents/[AFN]*.mp4"))]
    found = [service.get(f"/videos/{video_id}/scores") for video_id in played]
    columns = np.hstack([[each["score"], *each["classes"].values(), *each["detectors"].values()] for each in found])[
        :, ::3
    ]
    t = end_s - PERIOD_S + np.arange(PERIOD_S * 10) / 10 + np.random.default_rng(0).integers(0, 20, PERIOD_S * 10) / 1e4
    rows = np.column_stack([t, np.resize(columns.T, (len(t), len(columns)))])
    blank = Series("mission", 0.5, list(found[0]["classes"]), list(found[0]["detectors"]), rows, [])
    cameras = [UUID(service.add_camera()) for _ in range(CAMERAS)]
    kept = [
        each.name for each in ScoreChunk.__table__.columns if each.name not in ("id", "camera_id", "first_s", "last_s")
    ]
    with sessions.begin() as db:
        camera = db.get(Camera, cameras[0])
        for part in [*np.split(rows, PERIOD_S // 60), rows[-1:] + np.eye(1, rows.shape[1])]:
            scores.append(db, camera, replace(blank, rows=part))
        copy = f"""
            INSERT INTO score_chunks (camera_id, first_s, last_s, {", ".join(kept)})
            SELECT other, first_s - back * {PERIOD_S}, last_s - back * {PERIOD_S}, {", ".join(kept)}
            FROM generate_series(0, {DAYS * 86400 // PERIOD_S}) AS back, unnest(:cameras) AS other, score_chunks
            WHERE camera_id = (:cameras)[1] AND (other, back) <> (camera_id, 0)
        """
        for statement in (copy, FILL_EVENTS):
            db.execute(text(statement), {"cameras": cameras, "end_s": end_s})
    with sessions() as db:
        db.connection(execution_options={"isolation_level": "AUTOCOMMIT"}).execute(text("VACUUM ANALYZE"))
        db.execute(text("CHECKPOINT"))
        size = {
            name: db.scalar(text(f"SELECT pg_total_relation_size('{name}')")) for name in ("score_chunks", "events")
        }
        moments = db.scalar(text("SELECT count(*) FROM moments")) / sum(each["t"][-1] for each in found)
    days = CAMERAS * (DAYS * 86400 // PERIOD_S + 1) * PERIOD_S / 86400
    print(
        f"scores: {size['score_chunks'] / days / 1e6:.1f} MB a camera-day; an event: {size['events'] // EVENTS} bytes"
    )
    print(f"moments for search, on this busy footage: {moments * 86400:,.0f} a camera-day", flush=True)
    return cameras, end_s


def time_requests(service, cameras, end_s):
    rng = random.Random(0)

    def timeline(length_s):
        to_s = end_s - rng.uniform(0, DAYS * 86400 - length_s)
        return f"/cameras/{rng.choice(cameras)}/scores", {"from": to_s - length_s, "to": to_s, "max_points": 1000}

    filters = [{}, {"label": "fire"}, {"verdict": "incident"}, {"verdict": "none"}, {"supports_label": True}]
    filters += [{"min_score": 0.999}, {"sort": "-peak_score"}, {"label": "shooting"}]
    kinds = {
        "events": lambda: ("/events", rng.choice(filters)),
        "a camera's events": lambda: ("/events", rng.choice(filters) | {"camera_id": rng.choice(cameras)}),
        "cameras": lambda: ("/cameras", {}),
        **{
            f"a timeline of {hours:g} h": lambda hours=hours: timeline(hours * 3600)
            for hours in (0.25, 1, 8, 24, 168, 720)
        },
    }
    for name, ask in kinds.items():
        times_ms = [
            service.http.get(f"/v1{path}", params=params).raise_for_status().elapsed.total_seconds() * 1000
            for path, params in (ask() for _ in range(ASKED))
        ]
        print("{}: median {:.0f} ms, p95 {:.0f} ms".format(name, *np.quantile(times_ms, [0.5, 0.95])), flush=True)


async def time_stream(service, sessions, camera_id):
    connected, delays_s = asyncio.Barrier(CLIENTS + 1), []

    async def listen(http):
        async with http.stream("GET", "/v1/events/stream") as reply:
            await connected.wait()
            got = []
            async for line in reply.aiter_lines():
                if line.startswith("data:"):
                    got.append(int((notice := json.loads(line[5:]))["id"]))
                    delays_s.append(time.time() - datetime.fromisoformat(notice["timestamp"]).timestamp())
                if len(got) == NOTICES:
                    return got == list(range(got[0], got[0] + NOTICES))
        return False

    def tell():
        for _ in range(NOTICES):
            with sessions.begin() as db:
                notices.tell(db, "camera.online", camera_id)
            time.sleep(0.05)

    limits = httpx.Limits(max_connections=None)
    async with httpx.AsyncClient(
        base_url=service.url, headers=service.http.headers, limits=limits, timeout=60, trust_env=False
    ) as http:
        listening = asyncio.gather(*(listen(http) for _ in range(CLIENTS)))
        await connected.wait()
        await asyncio.to_thread(tell)
        whole = sum(await asyncio.wait_for(listening, 120))
    print(f"{whole} clients got all {NOTICES} notices in order; p95 delay {np.quantile(delays_s, 0.95):.2f} s")


def time_console(service, camera_id, end_s):
    with browser.page() as page:
        browser.sign_in(page, service)
        times_s = []
        for _ in range(5):
            began, _ = time.perf_counter(), page.reload(wait_until="commit")
            page.locator(".pane button").first.wait_for()
            times_s.append(time.perf_counter() - began)
        print(f"Review is usable after {np.median(times_s):.2f} s, at most {max(times_s):.2f} s")
        page.goto(f"{service.url}/#/cameras/{camera_id}?t={end_s - 86400}")
        page.get_by_label("Time shown").select_option("28800")
        page.get_by_label("Zoom in").click()
        page.wait_for_timeout(1500)
        box = page.locator("canvas").bounding_box()
        page.mouse.move(box["x"] + 100, box["y"] + 50)
        page.mouse.down()
        page.evaluate("window.times = []; (function note(t) { times.push(t); requestAnimationFrame(note); })()")
        page.mouse.move(box["x"] + 350, box["y"] + 50, steps=120)
        frames_ms = np.diff(page.evaluate("times.slice(1)"))
        print("panning eight hours: median frame {:.0f} ms, p95 {:.0f} ms".format(*np.quantile(frames_ms, [0.5, 0.95])))


def main(footage):
    with tempfile.TemporaryDirectory() as name, Service(Path(name), keep_live_days=40) as service:
        notices.write_before_commit(sessions := service.sessions())
        cameras, end_s = fill(service, footage, sessions)
        time_requests(service, cameras, end_s)
        asyncio.run(time_stream(service, sessions, cameras[0]))
        time_console(service, cameras[0], end_s)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
