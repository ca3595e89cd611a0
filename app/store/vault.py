"""The installation's secret key, which encrypts passwords at rest and signs URLs. It is never in the database."""

import base64
import hmac
import os
import secrets
from functools import cached_property

from cryptography.fernet import Fernet, InvalidToken
from filelock import FileLock

from app.settings import Settings
from app.store.errors import ConflictError

KEY_FILE = "secret.key"


class Vault:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def seal(self, text: str) -> str:
        return self._fernet.encrypt(text.encode()).decode()

    def unseal(self, sealed: str) -> str:
        try:
            return self._fernet.decrypt(sealed).decode()
        except InvalidToken:
            raise ConflictError(
                "Its URL was stored under another secret key. Give every part the same ODDSIGHT_SECRET_KEY, "
                "or set the URL and password again."
            ) from None

    def sign(self, text: str) -> str:
        return hmac.digest(self._key_for("signing"), text.encode(errors="replace"), "sha256").hex()

    @property
    def fingerprint(self) -> str:
        return self._key_for("comparing").hex()

    @cached_property
    def _fernet(self) -> Fernet:
        return Fernet(base64.urlsafe_b64encode(self._key_for("sealing")))

    def _key_for(self, purpose: str) -> bytes:
        return hmac.digest(self._secret.encode(), purpose.encode(), "sha256")

    @cached_property
    def _secret(self) -> str:
        if self._settings.secret_key:
            return self._settings.secret_key.get_secret_value()
        path = self._settings.data_dir / KEY_FILE
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not (path.exists() and path.stat().st_size):
                with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "w") as file:
                    print(secrets.token_urlsafe(32), file=file, flush=True)
                    os.fsync(file.fileno())
            return path.read_text().strip()
