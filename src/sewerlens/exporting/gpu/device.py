"""The machine's first NVIDIA GPU, on which a plan is tried before it is served."""

from contextlib import ExitStack
from typing import Any

import numpy as np
from cuda.bindings import driver
from numpy.typing import NDArray

from sewerlens.core.contract import GRAPH_INPUT, GRAPH_OUTPUTS
from sewerlens.core.decoding import Pixels
from sewerlens.core.errors import ServerError
from sewerlens.exporting.gpu.builder import Builder, succeeded

_LONGEST_NAME = 256


class Gpu:
    """Raises `ServerError` where there is none. `name` holds all that a plan depends on."""

    def __init__(self) -> None:
        try:
            _cuda(driver.cuInit, 0)
            self._device = _cuda(driver.cuDeviceGet, 0)
        except (RuntimeError, ServerError) as error:
            cause = error if isinstance(error, ServerError) else "no driver is installed"
            raise ServerError(
                f"TensorRT export needs an NVIDIA GPU, and finds none ({cause}); "
                "run it on the serving machine, or use --target cpu"
            ) from error
        model = _cuda(driver.cuDeviceGetName, _LONGEST_NAME, self._device).split(b"\0")[0].decode()
        major, minor, processors = (
            _cuda(driver.cuDeviceGetAttribute, attribute, self._device)
            for attribute in (
                driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
            )
        )
        self.name = f"{model} (capability {major}.{minor}, {processors} multiprocessors)"
        _cuda(driver.cuCtxSetCurrent, _cuda(driver.cuDevicePrimaryCtxRetain, self._device))

    def run(self, builder: Builder, plan: bytes, canvases: Pixels) -> list[NDArray[Any]]:
        """Canvases [B, H, W, 3] to the plan's candidates."""
        runtime = builder.trt.Runtime(builder.logger)
        engine = succeeded(runtime.deserialize_cuda_engine(plan), "load the plan")
        context = succeeded(engine.create_execution_context(), "make room for the plan")
        succeeded(context.set_input_shape(GRAPH_INPUT, canvases.shape), "take the batch")
        arrays = {GRAPH_INPUT: np.ascontiguousarray(canvases)}
        # Every output needs room, whether or not it is checked.
        for name in {*map(engine.get_tensor_name, range(engine.num_io_tensors))} - {GRAPH_INPUT}:
            dtype = builder.trt.nptype(engine.get_tensor_dtype(name))
            arrays[name] = np.empty(tuple(context.get_tensor_shape(name)), dtype)
        with ExitStack() as stack:
            stream = _cuda(driver.cuStreamCreate, 0)
            stack.callback(driver.cuStreamDestroy, stream)
            buffers = {}
            for name, array in arrays.items():
                buffers[name] = _cuda(driver.cuMemAlloc, array.nbytes)
                stack.callback(driver.cuMemFree, buffers[name])
                _cuda(driver.cuMemcpyHtoD, buffers[name], array.ctypes.data, array.nbytes)
                context.set_tensor_address(name, int(buffers[name]))
            succeeded(context.execute_async_v3(int(stream)), "run the plan")
            _cuda(driver.cuStreamSynchronize, stream)
            for name, array in arrays.items():
                _cuda(driver.cuMemcpyDtoH, array.ctypes.data, buffers[name], array.nbytes)
        return [arrays[name] for name in GRAPH_OUTPUTS]


def _cuda(call: Any, *arguments: object) -> Any:
    status, *results = call(*arguments)
    if status != driver.CUresult.CUDA_SUCCESS:
        raise ServerError(f"{call.__name__} gave {status.name}")
    return results[0] if results else None
