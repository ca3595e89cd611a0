"""`oddsight backup` and `restore`: a folder with each table, every blob, the secret key, and their checksums."""

import gzip
import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, LiteralString

from psycopg import sql
from sqlalchemy import Connection, MetaData, func, inspect, select

from app.store.services import Services
from app.store.vault import KEY_FILE, Vault
from models.errors import OddsightError
from oddsight import schema

FORMAT, MANIFEST = 1, "backup.json"
TRANSIENT = {"alembic_version", "workers", "probes", "errands"}


def back_up(services: Services, folder: Path) -> str:
    """The tables are of one instant, so the service may go on running."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise OddsightError(f"{folder} is not empty. Choose a new folder.")
    with services.sessions() as db:
        connection = db.connection(execution_options={"isolation_level": "REPEATABLE READ"})
        if (revision := schema.revision(connection)) is None:
            raise OddsightError("The database has no tables, so there is nothing to back up.")
        for table in _tables(connection):
            with (
                gzip.open(folder / f"{table.name}.copy.gz", "wb", 1) as file,
                _copy(connection, table, "TO STDOUT") as rows,
            ):
                file.writelines(rows)
    for name in (names := services.blobs.names()):
        with suppress(FileNotFoundError), services.blobs.open(name) as blob:  # It may have been deleted meanwhile.
            (path := folder / "blobs" / name).parent.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as copy:
                shutil.copyfileobj(blob, copy)
    key = services.vault.fingerprint
    if not services.settings.secret_key:
        shutil.copy(services.settings.data_dir / KEY_FILE, folder)
    files = {path.relative_to(folder).as_posix(): _sha256(path) for path in folder.rglob("*") if path.is_file()}
    (folder / MANIFEST).write_text(json.dumps({"format": FORMAT, "revision": revision, "key": key, "files": files}))
    os.sync()
    return f"Backed up the database and {len(names):,} files to {folder}."


def restore(services: Services, folder: Path) -> str:
    """All is checked first, and the tables are committed last, so a restore that fails can be run again."""
    about, settings = _checked(folder), services.settings
    with services.sessions.begin() as db:
        if inspect(db.connection()).get_table_names():
            raise OddsightError("The database is not empty. Restore into a new database or data folder.")
    if KEY_FILE in about["files"] and not (settings.secret_key or (settings.data_dir / KEY_FILE).exists()):
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        shutil.copy(folder / KEY_FILE, settings.data_dir)
    if Vault(settings).fingerprint != about["key"]:
        where = f"the text of {folder / KEY_FILE}" if KEY_FILE in about["files"] else "the one that it was made under"
        raise OddsightError(f"This backup's passwords need its own secret key. Set ODDSIGHT_SECRET_KEY to {where}.")
    for name in (names := [each for each in about["files"] if each.startswith("blobs/")]):
        with (folder / name).open("rb") as copy, services.blobs.create(name.removeprefix("blobs/")) as blob:
            shutil.copyfileobj(copy, blob)
    with services.sessions.begin() as db:
        schema.upgrade(connection := db.connection(), about["revision"])
        for table in _tables(connection):
            with gzip.open(folder / f"{table.name}.copy.gz") as file, _copy(connection, table, "FROM STDIN") as rows:
                shutil.copyfileobj(file, rows)
            if (counted := table.autoincrement_column) is not None:
                db.execute(
                    select(func.setval(func.pg_get_serial_sequence(table.name, counted.name), func.max(counted)))
                )
    schema.migrate(services)
    return f"Restored the database and {len(names):,} files."


def _checked(folder: Path) -> dict[str, Any]:
    try:
        about: dict[str, Any] = json.loads((folder / MANIFEST).read_bytes())
        if about["format"] > FORMAT:
            raise OddsightError("This backup was made by a newer Oddsight. Upgrade to restore it.")
        for name, digest in about["files"].items():
            if Path(name).is_absolute() or ".." in Path(name).parts or _sha256(folder / name) != digest:
                raise OddsightError(f"This backup is damaged: {name} does not match its checksum.")
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise OddsightError(f"{folder} is not a whole backup: {error}") from error
    return about


def _tables(connection: Connection) -> Iterator[Any]:
    """As the database has them, each after those that it refers to."""
    (found := MetaData()).reflect(connection)
    return (table for table in found.sorted_tables if table.name not in TRANSIENT)


def _copy(connection: Connection, table: Any, way: LiteralString) -> Any:
    driver: Any = connection.connection.driver_connection
    return driver.cursor().copy(sql.SQL("COPY {} " + way).format(sql.Identifier(table.name)))


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
