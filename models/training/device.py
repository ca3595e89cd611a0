"""Where PyTorch works: on the GPU, if there is one."""

from typing import Any

import torch


def tensor(array: Any) -> Any:
    return torch.as_tensor(array, device="cuda" if torch.cuda.is_available() else "cpu")
