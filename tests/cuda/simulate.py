"""Run cases in Numba's CUDA simulator, and print the kernels launched. Needs NUMBA_ENABLE_CUDASIM=1."""

import sys
import time

from numba.cuda.simulator import kernel as simulator

from gpu_mdsfs_kernels import warp
from gpu_mdsfs_kernels.devices import Cpu, Cuda
from tests.cuda import stand_in
from tests.cuda.cases import assert_matches_cpu


def run_block(self, grid_point, *args):
    """The simulator's own loop spins while it waits for barriers that these kernels never use."""
    args = [getattr(getattr(arg, "_item", None), "_ary", arg) for arg in args]
    threads = [
        simulator.BlockThread(lambda: self._f(*args), self, grid_point, (k, 0, 0), False)
        for k in range(self._block_dim[0])
    ]
    for thread in threads:
        thread.start()
    while any(thread.is_alive() for thread in threads) and not any(thread.exception for thread in threads):
        threads[0].join(0.01) if threads[0].is_alive() else time.sleep(0.0002)
    for thread in threads:
        if thread.exception:
            raise thread.exception[0].with_traceback(thread.exception[1])


def simulate_warps(warp_size):
    sys.modules["cupy"], simulator.BlockManager.run = stand_in.cupy, run_block
    warp.STRIDE, warp.cuda = warp_size, stand_in.SimulatedCuda(warp.cuda, warp_size)


def main(warp_size, names):
    simulate_warps(warp_size)
    launch, launched = Cuda.launch, set()

    def recording(self, kernel, *args, **options):
        launched.add(f"{kernel.body.__module__}.{kernel.body.__name__}")
        launch(self, kernel, *args, **options)

    Cuda.launch, device = recording, Cuda(1, 1 << 30)
    device.most_teams = 3
    for name in names:
        assert_matches_cpu(name, device, Cpu(1, 1 << 30))
    print(*sorted(launched))


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
