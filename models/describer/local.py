"""A small vision-language model that runs on this machine."""

import io
from dataclasses import dataclass
from typing import Any

import torch
import transformers
from PIL import Image

from models import hub

MAX_NEW_TOKENS, COMPLETIONS = 48, 8


class LocalModel:
    def __init__(self, name: str) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        folder, cuda = hub.locate(name), torch.cuda.is_available()
        # Without the processor's help, bfloat16 is several times slower than float32, not twice as fast.
        halved = torch.cuda.is_bf16_supported() if cuda else torch.cpu._is_avx512_bf16_supported()
        network = transformers.AutoModelForImageTextToText.from_pretrained(
            folder, dtype=torch.bfloat16 if halved else torch.float32
        )
        self.name, self.network = name, network.to("cuda" if cuda else "cpu").eval()
        self.processor = transformers.AutoProcessor.from_pretrained(folder)

    def complete(self, prompt: str) -> list[str]:
        """A few ways in which the prompt's last line may go on. They are the same each time."""
        tokenizer = self.processor.tokenizer
        inputs = tokenizer(prompt, return_tensors="pt").to(self.network.device)
        with torch.inference_mode():
            torch.manual_seed(0)
            sampling = {"do_sample": True, "temperature": 0.7, "top_p": 0.9, "num_return_sequences": COMPLETIONS}
            tokens = self.network.generate(**inputs, max_new_tokens=MAX_NEW_TOKENS * 2 // 3, **sampling)
        texts = tokenizer.batch_decode(tokens[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True)
        # A line that never ended was cut in the middle of its last phrase.
        return [text.partition("\n")[0] if "\n" in text else text.rpartition(",")[0] for text in texts]

    def show(self, jpeg: bytes) -> "Sight":
        image = Image.open(io.BytesIO(jpeg)).convert("RGB")
        inputs = self.processor.image_processor([[image]], do_image_splitting=False, return_tensors="pt")
        pixels = inputs["pixel_values"].to(self.network.device, self.network.dtype)
        with torch.inference_mode():
            return Sight(self, image, self.network.get_image_features(pixels, return_dict=True))


@dataclass(slots=True)
class Sight:
    """One frame, encoded once for any number of questions."""

    model: LocalModel
    image: Image.Image
    features: Any
    prompt_tokens: int = 0

    def odds_of_yes(self, question: str) -> float:
        """The log of how much likelier the answer is to begin with yes than with no."""
        tokenizer = self.model.processor.tokenizer
        with torch.inference_mode():
            logits = self.model.network(**self._inputs(question), logits_to_keep=1).logits[0, -1].float()
        yes, no = (
            logits[[tokenizer.encode(each)[-1] for each in (f" {word}", f" {word.lower()}")]].logsumexp(0)
            for word in ("Yes", "No")
        )
        return float(yes - no)

    def answer(self, question: str) -> str:
        inputs, tokenizer = self._inputs(question), self.model.processor.tokenizer
        with torch.inference_mode():
            tokens = self.model.network.generate(**inputs, max_new_tokens=MAX_NEW_TOKENS, do_sample=False)
        return str(tokenizer.decode(tokens[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)).strip()

    def _inputs(self, question: str) -> dict[str, Any]:
        processor = self.model.processor
        turn = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": question}]}
        text = processor.apply_chat_template([turn], add_generation_prompt=True)
        inputs = processor(text=text, images=[self.image], do_image_splitting=False, return_tensors="pt").to(
            self.model.network.device
        )
        self.prompt_tokens += inputs["input_ids"].shape[1]
        return {
            "input_ids": inputs["input_ids"],
            "attention_mask": inputs["attention_mask"],
            "mm_encoder_outputs": {"image": self.features},
        }
