"""SigLIP's text tower, which takes about a gigabyte."""

from collections.abc import Sequence

import torch
import transformers

from models import device
from models.arrays import Floats
from models.encoder.checkpoint import Checkpoint

TOKENS = 64  # SigLIP was trained on lower-case text padded to this length, with no attention mask.


class TextTower:
    def __init__(self, checkpoint: Checkpoint, *, exact: bool) -> None:
        self._tower = device.pretrained(transformers.SiglipTextModel, checkpoint.folder, exact=exact)
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint.folder)

    def vectors(self, sentences: Sequence[str]) -> Floats:
        """(sentences, width), each of length one."""
        lowered = [each.lower() for each in sentences]
        ids = self._tokenizer(lowered, padding="max_length", max_length=TOKENS, truncation=True).input_ids
        with torch.inference_mode():
            pooled = self._tower(input_ids=device.tensor(ids)).pooler_output
        vectors: Floats = torch.nn.functional.normalize(pooled.float()).cpu().numpy()
        return vectors
