"""A CuPy that runs on the host but is as strict as the real one, and warps for Numba's simulator."""

import operator
import threading
from types import SimpleNamespace

import numpy as np

# Each of these exists in CuPy with NumPy's meaning.
FUNCTIONS = """
    arange argsort ascontiguousarray concatenate empty empty_like exp expm1 eye flatnonzero full log matmul maximum
    minimum ones packbits rint sort sqrt stack tanh tril where zeros zeros_like
"""
METHODS = "any all argmax astype fill max mean min ravel repeat reshape sum swapaxes take transpose view"


def _unwrap(value, host_allowed=False):
    if isinstance(value, np.ndarray) and not host_allowed:
        raise TypeError("CuPy does not take a host array here")
    if isinstance(value, tuple | list):
        return type(value)(_unwrap(each, host_allowed) for each in value)
    return value.data if isinstance(value, DeviceArray) else value


def _lifted(function):
    def call(*args, **options):
        result = function(*_unwrap(args), **{name: _unwrap(value) for name, value in options.items()})
        if function in (np.empty, np.empty_like):
            result.fill(np.nan if result.dtype.kind == "f" else 99)
        return DeviceArray(np.asarray(result)) if isinstance(result, np.ndarray | np.generic) else result

    return call


class DeviceArray:
    __array_ufunc__ = None
    __cuda_array_interface__ = None

    def __init__(self, data):
        self.data = data

    def __array__(self, *args, **options):
        raise TypeError("CuPy does not convert to a host array implicitly")

    def __getattr__(self, name):
        if name in ("shape", "dtype", "ndim", "size", "nbytes"):
            return getattr(self.data, name)
        if name in METHODS.split():
            return _lifted(getattr(self.data, name))
        raise AttributeError(name)

    @property
    def T(self):
        return DeviceArray(self.data.T)

    def get(self):
        return self.data.copy()

    def __getitem__(self, index):
        return DeviceArray(np.asarray(self.data[_unwrap(index, host_allowed=True)]))

    def __setitem__(self, index, value):
        self.data[_unwrap(index, host_allowed=True)] = _unwrap(value)

    def __len__(self):
        return len(self.data)

    def __bool__(self):
        return bool(self.data)

    def __int__(self):
        return int(self.data)


for _name in "add sub mul truediv floordiv mod pow matmul and or".split():  # noqa: SIM905
    _function = _lifted(getattr(operator, f"__{_name}__"))
    setattr(DeviceArray, f"__{_name}__", _function)
    setattr(DeviceArray, f"__r{_name}__", lambda self, other, function=_function: function(other, self))
    setattr(DeviceArray, f"__i{_name}__", _lifted(getattr(operator, f"__i{_name}__")))
for _name in ("lt", "le", "gt", "ge", "eq", "ne", "neg", "abs", "invert"):
    setattr(DeviceArray, f"__{_name}__", _lifted(getattr(operator, _name)))


def _asarray(value, dtype=None):
    return DeviceArray(np.asarray(value.data, dtype) if isinstance(value, DeviceArray) else np.array(value, dtype))


cupy = SimpleNamespace(
    **{name: _lifted(getattr(np, name)) for name in FUNCTIONS.split()},
    asarray=_asarray,
    asnumpy=DeviceArray.get,
    linalg=SimpleNamespace(inv=_lifted(np.linalg.inv), cholesky=_lifted(np.linalg.cholesky)),
    cuda=SimpleNamespace(
        Device=lambda: SimpleNamespace(attributes={"MultiProcessorCount": 1}),
        runtime=SimpleNamespace(getDeviceCount=lambda: 1, memGetInfo=lambda: (1 << 30, 1 << 30)),
    ),
    get_default_memory_pool=lambda: SimpleNamespace(free_bytes=lambda: 0),
)


class SimulatedCuda:
    """`numba.cuda` in the simulator, with the warp operations that it lacks. A warp's threads really interleave."""

    def __init__(self, cuda, warp_size):
        self._cuda, self._size, self._warps = cuda, warp_size, {}

    def __getattr__(self, name):
        from numba.cuda.simulator.kernel import _get_kernel_context

        return getattr(_get_kernel_context() if name in ("grid", "gridsize", "threadIdx") else self._cuda, name)

    def jit(self, device=False, **options):
        return (lambda function: function) if device else self._cuda.jit(**options)

    def as_cuda_array(self, array, sync):
        assert array.data.flags.c_contiguous
        return array.data

    def popc(self, word):
        return int(word).bit_count()

    def _warp(self):
        number, lane = divmod(threading.current_thread().threadIdx.x, self._size)
        if number not in self._warps:
            self._warps.setdefault(number, (threading.Barrier(self._size, timeout=60), [None] * self._size))
        return *self._warps[number], lane

    def syncwarp(self, mask):
        self._warp()[0].wait()

    def shfl_xor_sync(self, mask, value, distance):
        barrier, values, lane = self._warp()
        values[lane] = value
        barrier.wait()
        other = values[lane ^ distance]
        barrier.wait()
        return other
