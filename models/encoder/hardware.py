"""Chooses the fastest number format that is right on this machine."""

import ctypes
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from models.encoder.blocks import quantise
from models.encoder.checkpoint import Precision

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"


def open_session(graph: Path | bytes, threads: int, *, gpu: bool) -> onnxruntime.InferenceSession:
    """With `gpu`, on CUDA where there is one."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # Spinning would starve the decoder.
    providers: list[Any] = [CPU]
    if gpu and has_gpu():
        onnxruntime.preload_dlls()  # The CUDA libraries that pip installed.
        providers.insert(0, (CUDA, {"cudnn_conv_algo_search": "HEURISTIC"}))
    return onnxruntime.InferenceSession(graph, options, providers=providers)


def best_precision() -> Precision:
    return "fp16" if has_gpu() else cpu_precision()


@cache
def has_gpu() -> bool:
    """Asks the driver, because ONNX Runtime lists CUDA on machines that have none."""
    try:
        driver, count = ctypes.CDLL("libcuda.so.1"), ctypes.c_int()
    except OSError:
        return False
    found = driver.cuInit(0) == 0 and driver.cuDeviceGetCount(ctypes.byref(count)) == 0 and count.value > 0
    return found and CUDA in onnxruntime.get_available_providers()


@cache
def cpu_precision() -> Precision:
    """Full int8 weights overflow on x86 without VNNI. Trying each format's worst cases tells which is exact here."""
    worst = np.concatenate([np.ones((16, 64)), np.eye(64) + np.eye(64, k=1), np.eye(64) + np.eye(64, k=2)])
    formats: tuple[Precision, ...] = ("int8", "int8-paired")
    return next((each for each in formats if _is_exact(quantise(worst.astype(np.float32), each)[0])), "fp32")


def _is_exact(weights: NDArray[np.int8]) -> bool:
    x = np.full((64, len(weights)), 255, np.uint8)
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["x", "weights"], ["y"])],
        "overflow",
        [helper.make_tensor_value_info("x", TensorProto.UINT8, x.shape)],
        [helper.make_tensor_value_info("y", TensorProto.INT32, None)],
        [numpy_helper.from_array(weights, "weights")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    [product] = open_session(model.SerializeToString(), 1, gpu=False).run(None, {"x": x})
    return bool((product == x.astype(np.int32) @ weights).all())
