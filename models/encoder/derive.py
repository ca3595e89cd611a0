"""The child process that fills the encoder's cache. Its order comes as JSON on standard input."""

import json
import sys
from pathlib import Path

from rich.console import Console
from rich.progress import track
from safetensors.numpy import load_file, save_file

from models.arrays import Floats
from models.encoder.checkpoint import Checkpoint
from models.encoder.export import export

BATCH = 16

console = Console(stderr=True)


def embed(checkpoint: Checkpoint, sentences: list[str]) -> dict[str, Floats]:
    from models.encoder.text import TextTower

    tower, vectors = TextTower(checkpoint, exact=True), dict[str, Floats]()
    for start in track(range(0, len(sentences), BATCH), "Reading the missions' concepts, once", console=console):
        batch = sentences[start : start + BATCH]
        vectors.update(zip(batch, tower.vectors(batch), strict=True))
    return vectors


def main() -> None:
    order = json.load(sys.stdin)
    checkpoint, path = Checkpoint.find(order["encoder"]), Path(order["path"])
    draft = path.with_stem("draft")
    if "precision" in order:
        console.print(f"Preparing the {order['precision']} encoder, once")
        export(checkpoint, order["precision"], draft)
    else:
        save_file((load_file(path) if path.exists() else {}) | embed(checkpoint, order["sentences"]), draft)
    draft.replace(path)


if __name__ == "__main__":
    main()
