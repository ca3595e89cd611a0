"""A small vision-language model that runs on this machine."""

import copy
import io
from collections.abc import Sequence
from typing import Any

import torch
import transformers
from PIL import Image

from models import device, hub
from models.describer.interface import MAX_NEW_TOKENS, Tokens

COMPLETIONS = 8


class LocalModel:
    most_checks = 4

    def __init__(self, name: str) -> None:
        folder = hub.locate(name)
        self.name, self.network = name, device.pretrained(transformers.AutoModelForImageTextToText, folder)
        self.processor = transformers.AutoProcessor.from_pretrained(folder)

    def complete(self, prompt: str) -> list[str]:
        """They are the same each time."""
        tokenizer = self.processor.tokenizer
        inputs = tokenizer(prompt, return_tensors="pt").to(self.network.device)
        with torch.inference_mode():
            torch.manual_seed(0)
            sampling = {"do_sample": True, "temperature": 0.7, "top_p": 0.9, "num_return_sequences": COMPLETIONS}
            tokens = self.network.generate(**inputs, max_new_tokens=MAX_NEW_TOKENS * 2 // 3, **sampling)
        texts = tokenizer.batch_decode(tokens[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True)
        # A line that never ended was cut in the middle of its last phrase.
        return [text.partition("\n")[0] if "\n" in text else text.rpartition(",")[0] for text in texts]

    def show(self, jpegs: Sequence[bytes], spent: Tokens) -> LocalSight:
        return LocalSight(self, jpegs, spent)


class LocalSight:
    """The frames go through both networks once. Each question goes on from a copy of that state."""

    def __init__(self, model: LocalModel, jpegs: Sequence[bytes], spent: Tokens) -> None:
        self._network, self._tokenizer, self._spent = model.network, model.processor.tokenizer, spent
        images = [Image.open(io.BytesIO(jpeg)).convert("RGB") for jpeg in jpegs]
        turn = {"role": "user", "content": [*({"type": "image"} for _ in images), {"type": "text", "text": "\0"}]}
        before, self._after = model.processor.apply_chat_template([turn], add_generation_prompt=True).split("\0")
        inputs = model.processor(text=before, images=images, do_image_splitting=False, return_tensors="pt")
        with torch.inference_mode():
            shown = self._network(
                **inputs.to(self._network.device, self._network.dtype), use_cache=True, logits_to_keep=1
            )
        self._ids, self._state = inputs["input_ids"], shown.cache
        spent.prompt += self._ids.shape[1]

    @torch.inference_mode()  # type: ignore[untyped-decorator]
    def odds_of_yes(self, question: str) -> float:
        asked = self._network(self._ask(question), cache=copy.deepcopy(self._state), logits_to_keep=1)
        yes, no = (
            asked.logits[0, -1, [self._tokenizer.encode(f" {each}")[-1] for each in (word, word.lower())]]
            for word in ("Yes", "No")
        )
        return float(yes.float().logsumexp(0) - no.float().logsumexp(0))

    @torch.inference_mode()  # type: ignore[untyped-decorator]
    def answer(self, question: str) -> str:
        ids = torch.cat([self._ids, self._ask(question)], 1)
        tokens = self._network.generate(
            input_ids=ids,
            attention_mask=torch.ones_like(ids),
            cache=copy.deepcopy(self._state),
            max_new_tokens=MAX_NEW_TOKENS,
            do_sample=False,
        )[0, ids.shape[1] :]
        self._spent.completion += len(tokens)
        return str(self._tokenizer.decode(tokens, skip_special_tokens=True)).strip()

    def _ask(self, question: str) -> Any:
        ids = self._tokenizer.encode(question + self._after, add_special_tokens=False)
        self._spent.prompt += len(ids)
        return device.tensor([ids])
