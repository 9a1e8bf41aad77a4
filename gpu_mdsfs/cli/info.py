from importlib.util import find_spec

from gpu_mdsfs import __version__
from gpu_mdsfs.cli.terminal import print_table
from gpu_mdsfs.errors import size_text


def info() -> None:
    """Show the devices, and why one cannot be used."""
    from importlib.metadata import version

    from gpu_mdsfs.hardware import Compute, cuda_obstacle
    from gpu_mdsfs_kernels.cache import cache_home

    cpu, cuda = Compute("cpu").open(), f"unusable: {cuda_obstacle()}"
    if not cuda_obstacle():
        gpu = Compute("cuda").open()
        runtime = gpu.xp.cuda.runtime
        name = runtime.getDeviceProperties(runtime.getDevice())["name"].decode()
        cuda = f"{name}, {size_text(gpu.memory)} usable; {runtime.getDeviceCount()} GPU(s) visible"
    rows = [
        ["gpu-mdsfs", f"{__version__} (NumPy {version('numpy')}, Numba {version('numba')})"],
        ["cpu", f"{cpu.threads} thread(s), {size_text(cpu.memory)} usable"],
        ["cuda", cuda],
        *(
            [extra, "installed" if find_spec(module) else "not installed"]
            for extra, module in (("cuml", "cuml"), ("dask", "distributed"))
        ),
        ["cache", str(cache_home())],
    ]
    print_table(rows, headed=False)
