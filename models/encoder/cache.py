"""What is derived from an encoder once, and kept under its fingerprint: its ONNX graphs and sentence vectors.

Making any takes over a gigabyte, so a short-lived child process does it, and the caller stays small.
"""

import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from filelock import FileLock
from safetensors.numpy import load_file

from models.arrays import Floats
from models.encoder.checkpoint import Checkpoint, Precision
from models.errors import OddsightError

GRAPH_VERSION = 2  # Rises whenever `export` writes another graph.


class EncoderCache:
    def __init__(self, name: str, cache_dir: Path) -> None:
        self.checkpoint = Checkpoint.find(name)
        self.folder = cache_dir / "encoders" / self.checkpoint.fingerprint
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise OddsightError(f"Cannot write to {cache_dir}: {error.strerror}. Set ODDSIGHT_CACHE_DIR.") from error

    def graph(self, precision: Precision) -> Path:
        return self._graph(f"image-{precision}", precision=precision)

    def text_graph(self) -> Path:
        return self._graph("text")

    def vectors(self, sentences: Sequence[str]) -> Floats:
        """(sentences, width), each of length one."""
        path = self.folder / "sentences.safetensors"

        def read() -> dict[str, Floats]:
            return load_file(path) if path.exists() else {}

        # The file is replaced whole, so only those who add to it wait for one another.
        if set(sentences) - (known := read()).keys():
            graph = str(self.text_graph())
            with FileLock(self.folder / "lock"):
                if missing := sorted(set(sentences) - read().keys()):
                    self._derive(path, sentences=missing, graph=graph)
            known = read()
        return np.stack([known[sentence] for sentence in sentences])

    def _graph(self, name: str, **wanted: object) -> Path:
        path = self.folder / f"{name}-v{GRAPH_VERSION}.onnx"
        if not path.exists():
            with FileLock(self.folder / "lock"):
                if not path.exists():
                    self._derive(path, **wanted)
        return path

    def _derive(self, path: Path, **wanted: object) -> None:
        order = json.dumps({"encoder": str(self.checkpoint.folder), "path": str(path), **wanted})
        child = subprocess.run(
            [sys.executable, "-P", "-m", "models.encoder.derive"], input=order, text=True, check=False
        )
        if child.returncode:
            raise OddsightError(
                f"Could not prepare {path.name} in {self.folder}. It needs 2 GB of memory and 500 MB of disk."
            )
