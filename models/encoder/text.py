"""SigLIP's text tower on ONNX Runtime."""

import json
from pathlib import Path

import numpy as np
from safetensors import safe_open
from tokenizers import Tokenizer

from models.arrays import Floats
from models.encoder import hardware
from models.encoder.checkpoint import Checkpoint


class TextTower:
    def __init__(self, checkpoint: Checkpoint, graph: Path, threads: int) -> None:
        self._session, self._weights = hardware.open_session(graph, threads, gpu=False), checkpoint.weights
        # SigLIP was trained on lower-case text padded to one length, with no attention mask.
        length = self._session.get_inputs()[0].shape[0]
        padding = json.loads((checkpoint.folder / "tokenizer_config.json").read_bytes())["pad_token"]
        self._tokenizer = Tokenizer.from_file(str(checkpoint.folder / "tokenizer.json"))
        self._tokenizer.enable_truncation(length)
        self._tokenizer.enable_padding(length=length, pad_token=padding, pad_id=self._tokenizer.token_to_id(padding))

    def vector(self, sentence: str) -> Floats:
        """(width,), of length one."""
        with safe_open(self._weights, "np") as file:
            table = file.get_slice("text_model.embeddings.token_embedding.weight")
            rows = [table[each : each + 1] for each in self._tokenizer.encode(sentence.lower()).ids]
        [[vector]] = self._session.run(None, {"tokens": np.concatenate(rows, dtype=np.float32)})
        return np.asarray(vector / np.linalg.norm(vector), np.float32)
