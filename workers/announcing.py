"""Keeps saying that this process takes jobs."""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable

from sqlalchemy.exc import SQLAlchemyError

from app.store import workers
from app.store.services import Services
from models.errors import OddsightError

EVERY_S = 3

log = logging.getLogger(__name__)


def start(services: Services, queue: str, runtime: Callable[[], str]) -> None:
    """`runtime` loads what the queue needs, and says where that runs."""

    def keep_on() -> None:
        while True:
            try:
                running_on = runtime()
                with services.sessions.begin() as db:
                    workers.announce(db, f"{socket.gethostname()}:{os.getpid()}", queue, running_on, 3 * EVERY_S)
            except (OddsightError, SQLAlchemyError, OSError) as error:
                log.warning("The %s worker is not ready: %s", queue, error)
            time.sleep(EVERY_S)

    threading.Thread(target=keep_on, daemon=True).start()
