"""Installs server programs from conda-forge, once, into a folder of their own."""

import asyncio
import hashlib
import os
import shutil
import stat
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from models.errors import OddsightError

SHARED_CACHE = Path("/var/cache/oddsight")


def install(specs: Sequence[str], cache_dir: Path) -> Path:
    """Returns the folder with the programs."""
    # Root runs Postgres as another user, who cannot enter root's home. The programs embed their place, so they
    # cannot move.
    home = SHARED_CACHE if os.geteuid() == 0 and not _open_to_all(cache_dir) else cache_dir
    prefix = home / f"programs-{hashlib.sha256(' '.join(specs).encode()).hexdigest()[:8]}"
    if (prefix / "complete").exists():
        return prefix / "bin"
    umask = os.umask(0o022)
    try:
        home.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{prefix}.lock"):
            if not (prefix / "complete").exists():
                asyncio.run(_download(specs, prefix, home / "packages"))
                (prefix / "complete").touch()
    except Exception as error:  # Rattler's errors share no root.
        raise OddsightError(
            f"Could not install {', '.join(specs)} into {home}: {str(error).splitlines()[0]}\nCheck the connection to "
            "conda-forge and run again, or set ODDSIGHT_DATABASE_URL and ODDSIGHT_BROKER_URL to servers of your own."
        ) from error
    finally:
        os.umask(umask)
    return prefix / "bin"


async def _download(specs: Sequence[str], prefix: Path, packages: Path) -> None:
    import rattler

    print(f"Installing {', '.join(specs)} from conda-forge. This happens once.", flush=True)
    shutil.rmtree(prefix, ignore_errors=True)
    gateway = rattler.Gateway(packages / "index", show_progress=True)
    records = await rattler.solve(["conda-forge"], specs, gateway, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, cache_dir=packages, execute_link_scripts=False)


def _open_to_all(folder: Path) -> bool:
    return all(each.stat().st_mode & stat.S_IXOTH for each in (folder, *folder.parents) if each.exists())
