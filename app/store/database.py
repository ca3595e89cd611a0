"""Connects to Postgres."""

from sqlalchemy import Engine, create_engine, exc, make_url
from sqlalchemy.orm import Session, sessionmaker

Sessions = sessionmaker[Session]

# A paused process must not keep a job's row locked, or no other could take the job over.
OPTIONS = "-c timezone=UTC -c idle_in_transaction_session_timeout=60000"


AWAY = (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError)


def connect(url: str) -> Engine:
    return create_engine(
        make_url(url).set(drivername="postgresql+psycopg"),
        pool_pre_ping=True,
        max_overflow=35,
        hide_parameters=True,
        connect_args={
            "connect_timeout": 5,
            "keepalives_idle": 10,
            "keepalives_interval": 3,
            "tcp_user_timeout": 20_000,
            "options": OPTIONS,
        },
    )


def sessions(url: str) -> Sessions:
    return sessionmaker(connect(url), expire_on_commit=False)
