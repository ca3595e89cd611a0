"""The `oddsight` command. Each subcommand imports what it needs, so that none pays for the others."""

import getpass
import logging
import os
import socket
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from pydantic import ValidationError
from typer.core import TyperCommand

from app import logs
from app.settings import Settings
from app.store.errors import StoreError
from models.errors import OddsightError
from oddsight.parts import QUEUES, worker_parts
from oddsight.supervisor import Supervisor

if TYPE_CHECKING:
    from app.store.services import Services

cli = typer.Typer(
    help="Says when something is wrong in a video, what it is, and why.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
keys_cli = typer.Typer(help="API keys.", no_args_is_help=True)
cli.add_typer(keys_cli, name="keys")
dataset_cli = typer.Typer(help="Datasets for train and eval.", no_args_is_help=True)
cli.add_typer(dataset_cli, name="dataset")

Host = Annotated[str, typer.Option(help="The address to listen on.")]
Dataset = Annotated[Path, typer.Argument(help="A folder with a labels.csv.")]
ModelPath = Annotated[Path | None, typer.Option(help="A model file from `oddsight train`.")]
Port = Annotated[int, typer.Option(min=1, max=65535)]
DataDir = Annotated[
    Path | None, typer.Option(help="Where videos and the database are kept.", show_default="your data folder")
]


class Role(StrEnum):
    viewer = "viewer"
    operator = "operator"
    admin = "admin"


def _settings(data_dir: Path | None = None) -> Settings:
    try:
        return Settings(data_dir=data_dir) if data_dir else Settings()
    except ValidationError as error:
        faults = (f"ODDSIGHT_{str(each['loc'][0]).upper()}: {each['msg']}." for each in error.errors())
        raise OddsightError("\n".join(faults)) from None


def _quiet_settings() -> Settings:
    logging.getLogger().setLevel(logging.WARNING)
    return _settings()


def _services(data_dir: Path | None = None) -> Services:
    from app.store.services import Services
    from oddsight import embedded

    return Services.connect(embedded.find(_settings(data_dir)))


def _listed(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _queues(text: str) -> list[str]:
    if not (names := _listed(text)) or not set(names) <= set(QUEUES):
        raise OddsightError(f"--queues takes some of {','.join(QUEUES)}, not {text!r}.")
    return names


@cli.command()
def up(host: Host = "127.0.0.1", port: Port = 8000, data_dir: DataDir = None) -> None:
    """Run everything: Postgres, Valkey, the API and the workers."""
    from oddsight.up import up

    up(_settings(data_dir), host, port)


class _ManyBaselines(TyperCommand):
    """`--baseline` takes all the files that follow it, as a shell's pattern gives them."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spelt: list[str] = []
        for each in args:
            spelt += ["--baseline", each] if spelt[-2:-1] == ["--baseline"] and not each.startswith("-") else [each]
        return super().parse_args(ctx, spelt)


@cli.command(cls=_ManyBaselines)
def scan(
    videos: Annotated[list[Path] | None, typer.Argument(metavar="VIDEO...", help="Video files.")] = None,
    baseline: Annotated[
        list[Path] | None, typer.Option(metavar="NORMAL...", help="Videos of what is normal for the same camera.")
    ] = None,
    model: ModelPath = None,
    missions: Annotated[str | None, typer.Option(help="What to look for, as in fire,fighting.")] = None,
    threshold: Annotated[float | None, typer.Option(min=0, max=1, help="The score at which an event starts.")] = None,
    describe: Annotated[bool, typer.Option(help="Describe each event in a sentence.")] = True,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object per video, a line each.")] = False,
    out: Annotated[Path | None, typer.Option(file_okay=False, help="Write a report into this folder.")] = None,
    blur: Annotated[bool, typer.Option("--blur", help="Blur people and vehicles in the report.")] = False,
) -> None:
    """Find the events in video files, with no services."""
    from oddsight.scan import Request, scan

    if not videos and baseline and len(baseline) == 2:  # The second can only be the video.
        baseline, videos = baseline[:1], baseline[1:]
    if not videos:
        raise typer.BadParameter("name the videos to scan first: oddsight scan VIDEO... [--baseline NORMAL...]")
    names = None if missions is None else _listed(missions)
    request = Request(videos, baseline or [], model, names, threshold, describe, as_json, out, blur)
    raise typer.Exit(0 if scan(_quiet_settings(), request) else 1)


@cli.command()
def train(
    kind: Literal["missiongnn", "mlp", "pca_rf", "rtfm", "sa2d", "forward_backward"],
    datasets: Annotated[list[Path], typer.Argument(metavar="DATASET...", help="Folders with a labels.csv.")],
    out: Annotated[Path, typer.Option(dir_okay=False, help="The model file to write.")],
    paper: Annotated[bool, typer.Option("--paper", help="Use the paper's own sizes and settings.")] = False,
    steps: Annotated[int | None, typer.Option(min=1, max=1_000_000, help="Optimiser steps.")] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31)] = 0,
) -> None:
    """Fit a model on the train rows."""
    from oddsight import lab
    from workers.lab.train import Order

    lab.train(_quiet_settings(), datasets, Order(kind, paper, steps, seed), out)


@cli.command("eval")
def evaluate(
    dataset: Dataset,
    model: ModelPath = None,
    against: Annotated[str | None, typer.Option(help="Compare with another model file, or with `untrained`.")] = None,
    protocol: Annotated[
        Literal["causal", "paper"], typer.Option(help="paper: per-video min-max, and smoothing with later frames.")
    ] = "causal",
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
    out: Annotated[
        Path | None, typer.Option(file_okay=False, help="Write the report and plots into this folder.")
    ] = None,
) -> None:
    """Score the test rows, and say how well that went."""
    from oddsight import lab

    lab.evaluate(_quiet_settings(), dataset, model, against, protocol, out, as_json=as_json)


@dataset_cli.command("show")
def show_dataset(dataset: Dataset) -> None:
    """Check a dataset's labels, and print each row as it is read."""
    from oddsight import lab

    lab.show(dataset)


@dataset_cli.command("features")
def export_features(
    dataset: Dataset, out: Annotated[Path, typer.Option(file_okay=False, help="A new folder.")]
) -> None:
    """Write a dataset again as features, with no pixels."""
    from oddsight import lab

    lab.export_features(_quiet_settings(), dataset, out)


@dataset_cli.command("import")
def import_dataset(
    layout: Literal["ucf-crime", "msad"],
    annotation: Annotated[Path, typer.Argument(help="The dataset's own annotation file.")],
    folder: Annotated[Path, typer.Argument(help="Holds the videos or features, and gets the labels.csv.")],
    fps: Annotated[float, typer.Option(min=0.01, help="The frame rate behind features.")] = 30,
    test_list: Annotated[Path | None, typer.Option(help="Names the test videos. All others are for training.")] = None,
) -> None:
    """Write a labels.csv from a published dataset's annotation."""
    from oddsight import lab

    lab.import_labels(layout, annotation, folder, fps, test_list)


@cli.command()
def api(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Run only the HTTP API."""
    import uvicorn

    from app.api.main import create_api
    from oddsight import schema

    schema.check(services := _services())
    uvicorn.run(
        create_api(services), host=host, port=port, log_config=None, access_log=False, timeout_graceful_shutdown=3
    )


@cli.command()
def worker(queues: Annotated[str, typer.Option(help="The queues to serve.")] = ",".join(QUEUES)) -> None:
    """Run only workers."""
    from oddsight import schema

    names = _queues(queues)
    schema.check(_services())  # What is wrong is reported once, not at every restart.
    with Supervisor() as supervisor:
        for part in worker_parts(names):
            supervisor.start(part)
        supervisor.watch()


@cli.command()
def health(queues: Annotated[str, typer.Option(help="The queues that it should serve.")] = ",".join(QUEUES)) -> None:
    """Fail unless this machine has a ready worker for each queue."""
    from app.store import workers

    with _services().sessions() as db:
        if missing := set(_queues(queues)) - workers.queues_on(db, socket.gethostname()):
            raise OddsightError(f"No worker here is ready for {', '.join(sorted(missing))}.")


@cli.command()
def backup(folder: Annotated[Path, typer.Argument(help="A new folder.")], data_dir: DataDir = None) -> None:
    """Copy the database and every stored file. The service may be running."""
    from oddsight import backup, up

    with up.reached(_settings(data_dir)) as services:
        print(backup.back_up(services, folder))


@cli.command()
def restore(folder: Annotated[Path, typer.Argument(help="From `oddsight backup`.")], data_dir: DataDir = None) -> None:
    """Fill an empty database or a new data folder from a backup."""
    from oddsight import backup, up

    with up.reached(_settings(data_dir)) as services:
        print(backup.restore(services, folder))


@cli.command(hidden=True)
def part(name: str) -> None:
    from workers.serve import serve

    serve(_services(), name)


@cli.command()
def migrate() -> None:
    """Create or update the tables, and seed the bundled missions."""
    from oddsight import schema

    schema.migrate(_services())
    print("The database is up to date.")


@cli.command()
def prepare(
    everything: Annotated[bool, typer.Option("--all", help="Also those that blur and anonymise exports.")] = False,
) -> None:
    """Download and prepare the models now, instead of at first use."""
    from models import hub
    from models.missions import mission
    from workers.loaded import Models

    settings = _settings()
    logging.getLogger("models").setLevel(logging.WARNING)
    Models.load(settings.encoder, settings.cache_dir, mission.bundled(), threads=1)
    hub.locate(settings.blurrer if settings.describer_url else settings.describer)
    for name in (settings.blurrer, settings.anonymiser) * everything:
        hub.locate(name)


@keys_cli.command("create")
def create_key(role: Role = Role.admin, name: str = "made by command", data_dir: DataDir = None) -> None:
    """Print a new key. The service must be running."""
    from app.store import keys
    from app.store.tables import AuditEntry

    with _services(data_dir).sessions.begin() as db:
        key, secret = keys.create(db, name, role.value)
        details = {"id": str(key.id), "role": key.role}
        db.add(
            AuditEntry(actor="command", actor_name=getpass.getuser(), action="keys create", status=201, details=details)
        )
    print(secret)


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Our matrices are small, and idle threads spin.
    try:
        logs.start(_settings().log_format)
        cli(prog_name="oddsight")
    except (OddsightError, StoreError) as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(f"{error.filename or 'A file'} cannot be used: {error.strerror or error}.")
    except Exception as error:
        from sqlalchemy.exc import OperationalError

        if isinstance(error, OperationalError):
            sys.exit(
                f"The database cannot be reached. Start `oddsight up`, or check ODDSIGHT_DATABASE_URL.\n{error.orig}"
            )
        raise
