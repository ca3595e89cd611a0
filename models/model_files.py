"""Opens a model file of any kind, which nobody has vouched for."""

import json
from pathlib import Path
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError
from safetensors import SafetensorError
from safetensors.numpy import load as load_arrays

from models.container import FORMAT, ModelError
from models.heads.file import HeadFile
from models.heads.manifest import Manifest
from models.predictive.file import PredictorFile, PredictorManifest

ModelFile = HeadFile | PredictorFile
MAX_BYTES = 500_000_000
PICKLES = (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05", b"PK\x03\x04")  # PyTorch's files are zipped pickles.
MANIFEST: TypeAdapter[Manifest | PredictorManifest] = TypeAdapter(
    Annotated[Manifest | PredictorManifest, Field(discriminator="kind")]
)


def read(path: Path) -> ModelFile:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ModelError(f"It is larger than the limit of {MAX_BYTES:,} bytes.")
        return load(path.read_bytes())
    except (OSError, ModelError) as error:
        raise ModelError(f"{path}: {getattr(error, 'strerror', error)}") from error


def load(content: bytes) -> ModelFile:
    try:
        weights = load_arrays(content)
        header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
    except (SafetensorError, ValueError, TypeError, KeyError) as error:
        if content.startswith(PICKLES):
            raise ModelError(
                "This is a pickle, which could run code, so it is never opened. Send a file from `oddsight train`."
            ) from None
        raise ModelError(f"This is no model file, or it is corrupt or cut short: {error}.") from error
    try:
        about = json.loads(header["__metadata__"]["oddsight"])
        if about["manifest"]["format"] > FORMAT:
            raise ModelError("This model was made by a newer Oddsight. Upgrade to use it.")
        manifest, digest = MANIFEST.validate_python(about["manifest"]), about["sha256"]
    except ValidationError as error:
        raise ModelError(f"This model's manifest is corrupt, at {('kind', *error.errors()[0]['loc'])[-1]}.") from None
    except ValueError, TypeError, KeyError, RecursionError:
        raise ModelError("This safetensors file has no Oddsight manifest. Send one from `oddsight train`.") from None
    model = HeadFile(manifest, weights) if isinstance(manifest, Manifest) else PredictorFile(manifest, weights)
    if model.digest != digest:
        raise ModelError("This model file is corrupt: its content does not match its checksum.")
    if not model.is_sound():
        raise ModelError(f"This model is corrupt: its weights are not those of a {manifest.kind}.")
    return model
