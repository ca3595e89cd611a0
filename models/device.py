"""Where PyTorch works: on the GPU, if there is one."""

from pathlib import Path
from typing import Any

import torch


def tensor(array: Any) -> Any:
    return torch.as_tensor(array, device=_device())


def pretrained(kind: Any, folder: Path, *, exact: bool = False, **options: Any) -> Any:
    """A transformers model, ready to run. Unless it must be `exact`, in the fastest number format."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    # Without the processor's help, bfloat16 is several times slower than float32, not twice as fast.
    halved = torch.cuda.is_bf16_supported() if torch.cuda.is_available() else torch.cpu._is_avx512_bf16_supported()
    dtype = torch.bfloat16 if halved and not exact else torch.float32
    return kind.from_pretrained(folder, dtype=dtype, **options).to(_device()).eval()


def use_threads(count: int) -> None:
    torch.set_num_threads(count)


def _device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"
