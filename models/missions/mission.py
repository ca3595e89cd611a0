"""A mission is data. The bundled ones are the TOML files in `bundled/`; their phrases were written by a model."""

import tomllib
from importlib.resources import files
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

MotionKind = Literal["none", "sudden", "violent"]


class Mission(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    summary: str
    default: bool
    validated: bool
    motion: MotionKind
    concepts: Annotated[dict[str, Annotated[list[str], Field(min_length=1)]], Field(min_length=1)]
    look_alikes: list[str]


def bundled() -> dict[str, Mission]:
    sources = sorted((files("models.missions") / "bundled").iterdir(), key=lambda source: source.name)
    return {
        source.name.removesuffix(".toml"): Mission(**tomllib.loads(source.read_text("utf-8"))) for source in sources
    }


def everyday() -> dict[str, list[str]]:
    return tomllib.loads((files("models.missions") / "everyday.toml").read_text("utf-8"))
