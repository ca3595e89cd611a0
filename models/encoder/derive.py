"""The child process that fills the encoder's cache. Its order comes as JSON on standard input."""

import json
import os
import sys
from pathlib import Path

import onnx
from rich.console import Console
from rich.progress import track
from safetensors.numpy import load_file, save_file

from models.encoder import export
from models.encoder.checkpoint import Checkpoint
from models.encoder.text import TextTower

MOST_THREADS = 8


def main() -> None:
    order, console = json.load(sys.stdin), Console(stderr=True)
    checkpoint, path = Checkpoint.find(order["encoder"]), Path(order["path"])
    draft = path.with_stem("draft")
    match order:
        case {"precision": precision}:
            console.print(f"Preparing the {precision} encoder, once")
            onnx.save(export.image_graph(checkpoint, precision), draft)
        case {"sentences": sentences, "graph": graph}:
            tower = TextTower(checkpoint, Path(graph), min(os.process_cpu_count() or 1, MOST_THREADS))
            new = {each: tower.vector(each) for each in track(sentences, "Reading new concepts", console=console)}
            save_file((load_file(path) if path.exists() else {}) | new, draft)
        case _:
            onnx.save(export.text_graph(checkpoint), draft)
    draft.replace(path)


if __name__ == "__main__":
    main()
