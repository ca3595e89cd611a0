"""Every setting, read from `ODDSIGHT_*` variables. docs/commands.md describes them."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal

import platformdirs
from pydantic import AfterValidator, BeforeValidator, Field, SecretStr
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())]


def processors() -> list[int]:
    return sorted(os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(os.cpu_count() or 1))


def cores() -> int:
    return len(processors())


def _origins(given: object) -> list[str]:
    """Separated by commas or spaces, or as a JSON list."""
    origins = [each.lower().rstrip("/") for each in re.findall(r"""[^\s,;"'\[\]]+""", str(given))]
    if wrong := [each for each in origins if not re.fullmatch(r"\*|https?://[^/]+", each)]:
        raise ValueError(f"{wrong[0]} is not an origin, such as https://dashboard.example.com")
    return origins


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="ODDSIGHT_", env_ignore_empty=True, frozen=True)

    data_dir: Folder = Field(default_factory=lambda: platformdirs.user_data_path("oddsight"))
    cache_dir: Folder = Field(default_factory=lambda: platformdirs.user_cache_path("oddsight"))
    database_url: str | None = Field(None, repr=False)
    broker_url: str | None = Field(None, repr=False)
    storage_url: str | None = Field(None, repr=False)
    admin_key: SecretStr | None = None
    secret_key: SecretStr | None = Field(None, min_length=20)
    public_url: str = Field("", pattern=r"^(https?://\S+)?$")
    cors_origins: Annotated[list[str], NoDecode, BeforeValidator(_origins)] = []

    encoder: str = "google/siglip2-base-patch16-224"
    describer: str = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
    describer_url: str | None = Field(None, pattern=r"^https?://\S+$", repr=False)
    describer_key: SecretStr | None = None
    describer_timeout_s: float = Field(60, gt=0)
    daily_tokens: int = Field(2_000_000, ge=0)
    blurrer: str = "facebook/detr-resnet-50"
    anonymiser: str = "dslim/bert-base-NER"
    conceptnet: str = "https://s3.amazonaws.com/conceptnet/downloads/2019/edges/conceptnet-assertions-5.7.0.csv.gz"
    path_weights: Literal["signed", "norm"] = "signed"

    max_upload_bytes: int = Field(100 * 10**9, gt=0)
    min_free_bytes: int = Field(2 * 10**9, ge=0)
    max_storage_bytes: int | None = Field(None, gt=0)
    keep_live_days: float = Field(30, gt=0, le=36500)
    keep_uploads_days: float | None = Field(None, gt=0, le=36500)
    requests_per_minute: int = Field(30_000, gt=0)
    log_format: Literal["text", "json"] = "text"
    video_workers: int = Field(default_factory=lambda: min(cores(), 4), gt=0)
    cameras_per_worker: int = Field(32, gt=0)
    learning_s: float = Field(120, ge=5)
    lease_s: float = Field(10, ge=2)

    @property
    def threads_per_video(self) -> int:
        return min(8, max(1, cores() // self.video_workers))

    @property
    def blobs_url(self) -> str:
        return self.storage_url or str(self.data_dir / "blobs")
