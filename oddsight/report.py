"""The report of `scan --out`: a folder for each video, with a plot, key frames, clips and CSV files."""

import itertools
import re
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from app.store.series import joined_gaps, thin
from app.store.shapes import events_csv, scores_csv
from models.errors import OddsightError
from workers.video import clip
from workers.video.file import open_video

if TYPE_CHECKING:
    from models.privacy.blur import Blurrer
    from oddsight.scan import Scanned

PLOT_POINTS, PLOT_CLASSES = 3000, 3
OUR_MEDIA = re.compile(r"event-\d+-\w+\.(jpg|mp4)")


def write(scanned: Scanned, out: Path, taken: Collection[Path], blurrer: Blurrer | None) -> Path:
    """Replaces an earlier run's report on this video, but never one in `taken`."""
    names = (scanned.path.stem if number == 1 else f"{scanned.path.stem}-{number}" for number in itertools.count(1))
    folder = next(out / name for name in names if out / name not in taken and not (out / name).is_file())
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for stale in [path for path in folder.iterdir() if OUR_MEDIA.fullmatch(path.name)]:
            stale.unlink()
        for name, lines in (("events", events_csv(scanned.events)), ("scores", scores_csv(scanned.parts))):
            with (folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
                file.writelines(lines)
        _plot(scanned).savefig(folder / "scores.png", dpi=130)
        _write_media(scanned, folder, blurrer)
    except OSError as error:
        raise OddsightError(f"Could not write the report into {folder}: {error.strerror}.") from error
    return folder


def _write_media(scanned: Scanned, folder: Path, blurrer: Blurrer | None) -> None:
    for number, (event, jpeg) in enumerate(zip(scanned.events, scanned.key_frames, strict=True), 1):
        stem = folder / f"event-{number:02}-{event.label}"
        stem.with_suffix(".jpg").write_bytes(blurrer.jpeg(jpeg) if blurrer else jpeg)
        from_s, to_s = clip.span(event.start_s, event.end_s)
        earlier = [each for each in scanned.bookmarks if (each.timeline.t_s or 0) < from_s]
        with scanned.path.open("rb") as file, open_video(file, earlier[-1] if earlier else None) as video:
            retouch = blurrer.film if blurrer else None
            clip.encode(video.between(from_s, to_s), str(stem.with_suffix(".mp4")), retouch=retouch)


def _plot(scanned: Scanned) -> Figure:
    end_s = max(float(scanned.parts[-1].t[-1]), 0.1)
    parts = thin(scanned.parts, 0, end_s, PLOT_POINTS)
    rows, first = np.concatenate([part.rows for part in parts]), parts[0]
    figure = Figure(figsize=(11, 3.8), layout="constrained")
    axes = figure.subplots()
    axes.fill_between(rows[:, 0], rows[:, 1], step="post", color="0.85", label="score")
    lines = {
        name: rows[:, column] for column, name in enumerate([*first.classes, *first.detectors], 2) if name != "mission"
    }
    for name in sorted(lines, key=lambda name: -np.nan_to_num(lines[name]).max())[:PLOT_CLASSES]:
        axes.step(rows[:, 0], lines[name], where="post", linewidth=1.2, label=name)
    axes.axhline(first.threshold, color="0.3", linestyle="--", linewidth=1, label="threshold")
    for gap in joined_gaps(parts):
        axes.axvspan(gap.from_s, gap.to_s, facecolor="white", edgecolor="0.6", hatch="//", linewidth=0, zorder=3)
    for number, event in enumerate(scanned.events, 1):
        axes.plot(
            [event.start_s, event.end_s or end_s], [1.04, 1.04], color="firebrick", linewidth=5, solid_capstyle="butt"
        )
        axes.text(
            event.start_s, 1.075, f"{number} {event.label}" if len(scanned.events) <= 6 else str(number), fontsize=9
        )
    axes.set(xlim=(0, end_s), ylim=(0, 1.16), xlabel="seconds", ylabel="score")
    axes.set_title(scanned.path.name.encode(errors="replace").decode(), loc="left", parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right center", frameon=False)
    return figure
