import pytest
from sqlalchemy import make_url, text

from app.settings import Settings
from app.store import database
from app.store.services import Services
from oddsight import schema


@pytest.fixture(scope="session")
def store(service, tmp_path_factory):
    """A database of its own on the service's servers, which no worker serves."""
    url = make_url(service.addresses["database_url"])
    with database.connect(service.addresses["database_url"]).connect() as connection:
        connection.execution_options(isolation_level="AUTOCOMMIT").execute(text("CREATE DATABASE unserved"))
    settings = Settings(
        data_dir=tmp_path_factory.mktemp("store"),
        database_url=url.set(database="unserved").render_as_string(),
        broker_url=service.addresses["broker_url"] + "?virtual_host=5",
    )
    services = Services.connect(settings)
    schema.migrate(services)
    return services
