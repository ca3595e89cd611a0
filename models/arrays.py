"""Array types, and how an array inside a dataclass is written as JSON."""

import base64
import io
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator


def _dump(array: NDArray[Any]) -> str:
    np.save(buffer := io.BytesIO(), array, allow_pickle=False)
    return base64.b64encode(buffer.getvalue()).decode()


def _load(text: str) -> NDArray[Any]:
    array: NDArray[Any] = np.load(io.BytesIO(base64.b64decode(text)), allow_pickle=False)
    return array


Pixels = Annotated[NDArray[np.uint8], PlainValidator(_load), PlainSerializer(_dump)]
Floats = Annotated[NDArray[np.float32], PlainValidator(_load), PlainSerializer(_dump)]
Halves = Annotated[NDArray[np.float16], PlainValidator(_load), PlainSerializer(_dump)]
Places = Annotated[NDArray[np.int64], PlainValidator(_load), PlainSerializer(_dump)]
Box = tuple[float, float, float, float]  # x0, y0, x1, y1, in 0..1
