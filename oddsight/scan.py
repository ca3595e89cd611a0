"""`oddsight scan`: the pipeline on files, with no services."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path
from uuid import UUID

from rich.console import Console
from rich.markup import escape
from rich.progress import Progress
from rich.table import Table
from rich.text import Text

from app.settings import Settings, cores
from app.store import missions
from app.store.series import Series
from app.store.shapes import DescriptionOut, EventOut, ScoresOut
from models import model_files
from models.describer import prompting
from models.errors import OddsightError
from models.events import Event
from models.missions import mission
from models.scene.baseline import LEAST_S, Baseline
from workers import describers, recording
from workers.loaded import Models
from workers.pipeline import Options, Pipeline
from workers.video.decoding import Position, VideoError
from workers.video.file import VideoFile, open_video

PROGRESS_EVERY_S = 0.25


@dataclass(frozen=True, slots=True)
class Request:
    videos: list[Path]
    baselines: list[Path]
    model: Path | None
    missions: list[str] | None
    threshold: float | None
    describe: bool
    as_json: bool
    out: Path | None
    blur: bool


@dataclass(frozen=True, slots=True)
class Scanned:
    path: Path
    parts: list[Series]
    events: list[EventOut]
    key_frames: list[bytes]
    warnings: list[str]
    bookmarks: list[Position]


def scan(settings: Settings, request: Request) -> bool:
    """Whether every file could be read. One that cannot is reported, and the others go on."""
    errors, scanner, all_read = Console(stderr=True), _Scanner(settings, request), True
    folders: set[Path] = set()
    with Progress(console=errors, transient=True, disable=not errors.is_terminal) as progress:
        for path, warning in scanner.learn(progress):
            errors.print(Text(f"{_printable(str(path))}: {warning}", "yellow"), soft_wrap=True)
    for path in request.videos:
        try:
            with Progress(console=errors, transient=True, disable=not errors.is_terminal) as progress:
                scanned = scanner.scan(path, progress)
        except VideoError as error:
            all_read = False
            errors.print(Text(f"{_printable(str(path))}: {error}", "red"), soft_wrap=True)
            if request.as_json:
                print(json.dumps({"file": str(path), "error": str(error), "scores": None, "events": []}), flush=True)
            continue
        for warning in scanned.warnings:
            errors.print(Text(f"{_printable(str(path))}: {warning}", "yellow"), soft_wrap=True)
        (_print_json if request.as_json else _print_table)(scanned)
        if request.out:
            from oddsight import report

            blurrer = describers.blurrer(settings.blurrer) if request.blur else None
            folders.add(folder := report.write(scanned, request.out, folders, blurrer))
            errors.print(Text(f"Report: {_printable(str(folder))}"), soft_wrap=True)
    return all_read


class _Scanner:
    def __init__(self, settings: Settings, request: Request) -> None:
        self._settings, self._request, self._known = settings, request, mission.bundled()
        names = missions.choose({name: each.model_dump() for name, each in self._known.items()}, request.missions)
        if not names and not request.baselines:
            raise OddsightError("--missions names none, so there is nothing to look for.")
        self._options = Options(names, request.threshold, path_weights=settings.path_weights)

    @cached_property
    def _models(self) -> Models:
        trained = model_files.read(self._request.model) if self._request.model else None
        return Models.load(self._settings.encoder, self._settings.cache_dir, self._known, min(cores(), 8)).trained(
            trained
        )

    def learn(self, progress: Progress) -> Iterator[tuple[Path, str]]:
        """Yields warnings. Without its whole baseline a scan would mislead, so any failure here ends it."""
        if not self._request.baselines:
            return
        learnt = blank = Baseline(self._load(progress).encoder.fingerprint)
        for path in self._request.baselines:
            pipeline = Pipeline(
                self._models, replace(self._options, baseline=replace(blank, habits=learnt.habits), observe=True)
            )
            before_s = learnt.seconds
            try:
                with _opened(path) as video:
                    learnt = recording.teach(
                        learnt, pipeline, _shown(progress, f"Learning {path.name}", video, pipeline)
                    )
            except VideoError as error:
                raise OddsightError(f"{_printable(str(path))}: {error}") from error
            unlearnt = recording.unlearnt(learnt.seconds - before_s, pipeline.memory.frame_s or 0)
            yield from ((path, each) for each in video.warnings() + unlearnt)
        if not learnt.ready:
            raise OddsightError(f"--baseline needs {LEAST_S:g} s of normal footage, and has {learnt.seconds:.1f} s.")
        self._options = replace(self._options, baseline=learnt)

    def _load(self, progress: Progress) -> Models:
        progress.stop()  # The first load shows downloads, with bars of their own.
        models = self._models
        progress.start()
        return models

    def scan(self, path: Path, progress: Progress) -> Scanned:
        began, parts, bookmarks = datetime.now(UTC), [], []
        found: dict[UUID, Event] = {}
        with _opened(path) as video:
            pipeline = Pipeline(self._load(progress), self._options)
            for stretch in _shown(progress, path.name, video, pipeline):
                parts += [stretch.series] if stretch.series else []
                bookmarks.append(stretch.reached)
                found |= {event.id: event for event in stretch.events}
            warnings = video.warnings() + pipeline.problems
        events = [
            EventOut(
                id=event.id,
                started_at=began + timedelta(seconds=event.start_s),
                revision=1,
                description=self._describe(event),
                **recording.fields_of(pipeline, event),
            )
            for event in progress.track(list(found.values()), description="Describing")
        ]
        return Scanned(path, parts, events, [event.peak.jpeg for event in found.values()], warnings, bookmarks)

    def _describe(self, event: Event) -> DescriptionOut:
        if not self._request.describe:
            return DescriptionOut(status="skipped")
        peak = event.peak
        try:
            described = prompting.describe(
                describers.describer(self._settings),
                peak.jpeg,
                peak.label,
                [path.nodes for path in peak.reasoning_paths],
            )
        except OddsightError as error:
            return DescriptionOut(status="failed", error=str(error))
        return DescriptionOut(status="ready", **asdict(described))


@contextmanager
def _opened(path: Path) -> Iterator[VideoFile]:
    try:
        file = path.open("rb")
    except OSError as error:
        raise VideoError(f"{error.strerror}.") from error
    with file, open_video(file) as video:
        yield video


def _shown(progress: Progress, title: str, video: VideoFile, pipeline: Pipeline) -> Iterator[recording.Stretch]:
    task = progress.add_task(escape(_printable(title)), total=1)
    for stretch in recording.stretches(video, pipeline, PROGRESS_EVERY_S):
        progress.update(task, completed=1 if stretch.last else video.progress)
        yield stretch
    progress.remove_task(task)


def _print_json(scanned: Scanned) -> None:
    scores, events = ScoresOut.of(scanned.parts), [event.model_dump(mode="json") for event in scanned.events]
    whole = {
        "file": str(scanned.path),
        "scores": scores.model_dump(by_alias=True),
        "events": events,
        "warnings": scanned.warnings,
    }
    print(json.dumps(whole, separators=(",", ":")), flush=True)


def _print_table(scanned: Scanned) -> None:
    console, count = Console(), len(scanned.events)
    summary = f"{count or 'no'} event{'s' * (count > 1)} in {_clock(scanned.parts[-1].t[-1])}"
    console.print(Text.assemble((_printable(str(scanned.path)), "bold"), f": {summary}"), soft_wrap=True)
    table = Table("Time", "Label", "Score", "Why", "Description", show_lines=True)
    for event in scanned.events:
        why = "\n".join(filter(None, [*(" → ".join(path.nodes) for path in event.reasoning_paths), event.reason]))
        said = event.description.text or event.description.error or ""
        cells = (
            f"{_clock(event.start_s)} to {_clock(event.end_s or 0)}",
            event.label,
            f"{event.peak_score:.2f}",
            why,
            _printable(said),
        )
        table.add_row(*map(Text, cells))
    if count:
        console.print(table)


def _clock(t_s: float) -> str:
    return str(timedelta(seconds=round(t_s))).removeprefix("0:")


def _printable(text: str) -> str:
    """File names and models' words must not reach the terminal as control codes."""
    return "".join(each if each.isprintable() else "?" for each in text)
