"""Finds a pretrained model: a folder as it is, or a name in the Hugging Face cache, downloaded once."""

from pathlib import Path

from huggingface_hub import snapshot_download
from huggingface_hub.errors import LocalEntryNotFoundError

from models.errors import OddsightError

NEEDED = ["*.json", "*.safetensors", "*.txt", "*.jinja", "*.model"]


def locate(name: str) -> Path:
    if Path(name).is_dir():
        return Path(name).resolve()
    try:  # A machine with no internet must not wait for the hub at every start.
        folder = Path(snapshot_download(name, allow_patterns=NEEDED, local_files_only=True))
        if any(folder.glob("*.safetensors")):
            return folder
    except LocalEntryNotFoundError, OSError, ValueError:
        pass
    try:
        return Path(snapshot_download(name, allow_patterns=NEEDED))
    except Exception as error:  # The hub passes on whatever its HTTP client raises.
        raise OddsightError(
            f"Could not download the model {name}: {str(error).splitlines()[0]} Check the connection to "
            "huggingface.co and run again, or name a folder with the model in its ODDSIGHT_ setting."
        ) from error
