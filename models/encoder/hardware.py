"""Chooses the fastest number format that is right on this machine."""

import ctypes
from functools import cache

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from models.encoder.checkpoint import Precision

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"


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
    """Signed weights are twice as fast, but overflow on x86 without VNNI. Trying the worst case tells."""
    size = 64
    weights = numpy_helper.from_array(np.full((size, size), 127, np.int8), "weights")
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["x", "weights"], ["y"])],
        "overflow",
        [helper.make_tensor_value_info("x", TensorProto.UINT8, [size, size])],
        [helper.make_tensor_value_info("y", TensorProto.INT32, [size, size])],
        [weights],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    session = onnxruntime.InferenceSession(model.SerializeToString(), providers=[CPU])
    [product] = session.run(None, {"x": np.full((size, size), 255, np.uint8)})
    return "int8" if (product == 255 * 127 * size).all() else "uint8"
