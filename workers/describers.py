"""The describer and the blurrer that the settings name, each loaded once."""

from functools import cache
from typing import TYPE_CHECKING

from app.settings import Settings
from models.describer.interface import Describer

if TYPE_CHECKING:
    from models.privacy.blur import Blurrer


def describer(settings: Settings) -> Describer:
    if not settings.describer_url:
        return _local(settings.describer)
    key = settings.describer_key.get_secret_value() if settings.describer_key else "none"
    return _remote(settings.describer, settings.describer_url, key, settings.describer_timeout_s, settings.blurrer)


@cache
def blurrer(name: str) -> Blurrer:
    from models.privacy.blur import Blurrer

    return Blurrer(name)


@cache
def _local(name: str) -> Describer:
    from models.describer.local import LocalModel

    return LocalModel(name)


@cache
def _remote(name: str, url: str, key: str, timeout_s: float, blurrer_name: str) -> Describer:
    from models.describer.remote import RemoteModel

    return RemoteModel(name, url, key, timeout_s, lambda jpeg: blurrer(blurrer_name).jpeg(jpeg))
