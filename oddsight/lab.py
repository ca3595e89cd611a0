"""`oddsight train`, `eval` and `dataset`: the work of the jobs, on folders, with no services."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.progress import Progress, TaskID
from rich.table import Table
from rich.text import Text

from app.settings import Settings, cores
from app.store.blobs import Blobs
from models import model_files
from models.datasets import captions, features, importers, labels
from models.errors import OddsightError
from models.heads.file import HeadFile
from models.missions import mission
from workers.lab import export
from workers.lab.tracing import Bench
from workers.loaded import Models
from workers.video.decoding import VideoError
from workers.video.file import open_video

if TYPE_CHECKING:
    from workers.lab.evaluate import Protocol
    from workers.lab.train import Order

COLUMNS = (
    "videos",
    "frame_auc",
    "macro_auc",
    "calm_auc",
    "video_auc",
    "class_auc",
    "ap",
    "mauc",
    "false_positive_rate",
)


@contextmanager
def _bench(settings: Settings) -> Iterator[Bench]:
    errors, known, workers = Console(stderr=True), mission.bundled(), min(cores(), 8)
    progress = Progress(console=errors, transient=True, disable=not errors.is_terminal)

    @cache
    def task(stage: str) -> TaskID:
        return progress.add_task(stage, total=1)

    @cache
    def load() -> Models:
        progress.stop()  # The first load shows downloads, with bars of their own.
        models = Models.load(settings.encoder, settings.cache_dir, known, threads=1)
        progress.start()
        return models

    try:
        with progress:
            yield Bench(
                load,
                known,
                Blobs(str(settings.cache_dir)),
                workers,
                lambda stage, done: progress.update(task(stage), completed=done),
            )
    except OSError as error:
        raise OddsightError(f"{error.filename or 'A file'}: {error.strerror}.") from error


def train(settings: Settings, datasets: Sequence[Path], order: Order, out: Path) -> None:
    from workers.lab.train import train

    with _bench(settings) as bench:
        rows = [row for folder in datasets for row in labels.read(folder, bench.missions)]
        out.parent.mkdir(parents=True, exist_ok=True)
        draft = out.with_name(f"{out.name}.part")
        draft.touch()  # Better to fail now than after the training.
        try:
            model = train(bench, rows, order)
            draft.write_bytes(model.dump())
            draft.replace(out)
        finally:
            draft.unlink(missing_ok=True)
    found = model.manifest.metrics
    print(f"Wrote {model.version} to {out}.")
    if found.get("held_out_video_auc") is not None:
        untrained = f", and untrained {before:.1f}" if (before := found.get("untrained_video_auc")) else ""
        print(f"video_auc on held-out train rows: {found['held_out_video_auc']:.1f}{untrained}.")
    if isinstance(model, HeadFile) and model.manifest.strength < 1:
        print(f"These rows do not prove a gain, so its correction counts {model.manifest.strength:.0%}. Add more rows.")


def evaluate(
    settings: Settings,
    dataset: Path,
    model: Path | None,
    against: str | None,
    protocol: Protocol,
    out: Path | None,
    *,
    as_json: bool,
) -> None:
    from workers.lab import evaluate

    with _bench(settings) as bench:
        rows, reference = labels.read(dataset, bench.missions), None
        outcome = evaluate.score(
            bench, rows, model_files.read(model) if model else None, protocol, scenes=not (model or against)
        )
        if against:
            other = None if against == evaluate.UNTRAINED else model_files.read(Path(against))
            reference = evaluate.score(bench, rows, other, protocol, scenes=False)
        report = evaluate.report(outcome, reference)
        if out:
            from workers.lab import plots

            out.mkdir(parents=True, exist_ok=True)
            (out / "report.json").write_text(json.dumps(report, indent=2))
            for name, png in plots.draw(outcome, reference).items():
                (out / f"{name}.png").write_bytes(png)
    if as_json:
        print(json.dumps(report))
    else:
        _print(report)


def _print(report: dict[str, Any]) -> None:
    lines = {"all": report} | {
        name: each for group in ("classes", "scenes", "scenarios") for name, each in report[group].items()
    }
    columns = [name for name in COLUMNS if any(each.get(name) is not None for each in lines.values())]
    title = report["model"] + ", by the papers' protocol (per-video min-max, later frames)" * (
        report["protocol"] == "paper"
    )
    table = Table("", *(name.replace("_", "\n") for name in columns), title=title, title_justify="left", box=None)
    for name, each in lines.items():
        cells = (
            "" if (value := each.get(column)) is None else f"{value:.{0 if column == 'videos' else 1}f}"
            for column in columns
        )
        table.add_row(Text("".join(filter(str.isprintable, name))), *cells)
    Console().print(table)
    for horizon, each in (report["anticipation"] or {}).items():
        shown = (f"{name} {value:.1f}" for name, value in each.items() if value is not None)
        print(f"{horizon} s ahead: {', '.join(shown)}")
    for name, (low, high) in report["intervals"].items():
        print(f"{name}: {report[name]:.1f} (95% interval {low:.1f} to {high:.1f})", end="")
        if other := report["against"]:
            low, high = other["gain_intervals"][name]
            print(f", {other['gains'][name]:+.1f} over {other['model']} ({low:+.1f} to {high:+.1f})", end="")
        print()


def show(dataset: Path) -> None:
    rows = labels.read(dataset, mission.bundled())
    for row in rows:
        spans = ";".join(f"{start:g}-{end:g}" for start, end in row.spans)
        print(json.dumps([row.path.name, row.scene, row.scenario, row.split, row.label, spans, row.duration_s]))
    for each in captions.read(dataset, rows):
        print(json.dumps([each.path.name, each.start_s, each.end_s, each.text]))


def export_features(settings: Settings, dataset: Path, out: Path) -> None:
    with _bench(settings) as bench:
        rows = labels.read(dataset, bench.missions)
        out.mkdir(parents=True, exist_ok=True)
        if any(out.iterdir()):
            raise OddsightError(f"{out} is not empty. Choose another --out.")
        export.as_features(bench, dataset, rows, out, settings.anonymiser)
    print(f"Wrote the features of {len(rows)} videos to {out}.")


def import_labels(layout: str, annotation: Path, folder: Path, fps: float, test_list: Path | None) -> None:
    def fps_of(path: Path) -> float:
        if path.suffix.lower() in features.SUFFIXES:
            return fps
        try:
            with path.open("rb") as file, open_video(file) as video:
                return 1 / video.step_s
        except VideoError as error:
            raise OddsightError(f"{path}: {error}") from error

    entries = list((importers.msad if layout == "msad" else importers.ucf_crime)(annotation))
    rows, absent = importers.rows(annotation, entries, folder, mission.bundled(), fps_of, test_list)
    try:
        labels.write(folder, rows)
    except OSError as error:
        raise OddsightError(f"Cannot write {folder / labels.NAME}: {error.strerror}.") from error
    tests = sum(row.split == "test" for row in rows)
    print(f"Wrote {folder / labels.NAME}: {len(rows) - tests} train rows and {tests} test rows.")
    if absent:
        print(f"{len(absent)} annotated videos are not in the folder, among them {absent[0]!r}.")
