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
TOKENS = 64  # SigLIP was trained on lower-case text padded to this length, with no attention mask.

console = Console(stderr=True)


def embed(checkpoint: Checkpoint, sentences: list[str]) -> dict[str, Floats]:
    import torch
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint.folder)
    tower = transformers.SiglipTextModel.from_pretrained(checkpoint.folder, dtype=torch.float32)
    vectors: dict[str, Floats] = {}
    for start in track(range(0, len(sentences), BATCH), "Reading the missions' concepts, once", console=console):
        batch = sentences[start : start + BATCH]
        ids = tokenizer(
            [each.lower() for each in batch],
            padding="max_length",
            max_length=TOKENS,
            truncation=True,
            return_tensors="pt",
        )
        with torch.inference_mode():
            pooled = tower(input_ids=ids.input_ids).pooler_output
        vectors.update(zip(batch, torch.nn.functional.normalize(pooled).numpy(), strict=True))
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
