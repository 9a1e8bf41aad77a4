"""Compile every kernel for sm_90 with no GPU, for the argument types that the cases really pass."""

import json
import sys
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from gpu_mdsfs_kernels import warp
from gpu_mdsfs_kernels.devices import Cpu
from gpu_mdsfs_kernels.jit import KERNELS
from tests.cuda.cases import CASES


def compile_all():
    """PTX by kernel name, with a number for each further set of types."""
    for case in CASES.values():
        case(Cpu(1, 1 << 30))
    hopper = mock.patch("numba.cuda.dispatcher.get_current_device", lambda: SimpleNamespace(compute_capability=(9, 0)))
    compiled = {}
    with nullcontext() if warp.cuda.is_available() else hopper:
        for kernel in KERNELS:
            name = f"{kernel.body.__module__.split('.')[-1]}.{kernel.body.__name__}"
            assert kernel.on_cpu.signatures, f"no case launches {name}"
            for number, signature in enumerate(kernel.on_cpu.signatures):
                compiled[name + (f"#{number + 1}" if number else "")] = warp.cuda.compile_ptx(
                    warp.retarget(kernel.body), signature, cc=(9, 0)
                )[0]
    return compiled


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json.dumps(compile_all()))
