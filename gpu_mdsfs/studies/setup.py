"""What the studies share: their settings as users typed them, a device, and somewhere to run jobs."""

import platform
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

from gpu_mdsfs import __version__
from gpu_mdsfs.errors import InputError, size_text
from gpu_mdsfs.hardware import Compute
from gpu_mdsfs.running.cluster import open_cluster
from gpu_mdsfs.running.folder import RunFolder
from gpu_mdsfs.running.jobs import Runner
from gpu_mdsfs.running.progress import Reporter, duration_text
from gpu_mdsfs.scoring.classifier import Classifier
from gpu_mdsfs.scoring.library import require_engine
from gpu_mdsfs_kernels.devices import Device

RESULT_VERSION = 1
# Files count by what is in them, so a continued run may find them somewhere else.
_FILE_SETTINGS = ("labels", "pssm", "go", "fold_file", "clusters", "groups", "test")


def settings_of(*options: Any, **more: Any) -> dict[str, Any]:
    settings = {name: value for each in options for name, value in vars(each).items()} | more
    if "name" in settings:
        settings["classifier"] = settings.pop("name")
    return {name: value for name, value in settings.items() if name not in ("estimator", "cost", "gamma")}


def provenance(device: Device, settings: dict[str, Any]) -> dict[str, Any]:
    versions = {"gpu-mdsfs": __version__, "python": platform.python_version()}
    versions |= {name: version(name) for name in ("numpy", "numba", "aaindex")}
    return {"format_version": RESULT_VERSION, "device": device.name, "settings": settings, "versions": versions}


def open_device(compute: Compute, classifier: Classifier, cpu_seconds: float, reporter: Reporter) -> Device:
    require_engine(classifier.engine)
    device = compute.open(classifier.gain_from_gpu(cpu_seconds))
    if classifier.engine == "cuml" and device.name != "cuda":
        raise InputError("--engine cuml runs only on a GPU; see gpu-mdsfs info")
    if classifier.engine == "cuml" and not classifier.from_library:
        reporter.say("cuML has no LDA, so this run uses the native CuPy code.")
    reporter.say(compute.explain(device))
    return device


def announce(reporter: Reporter, device: Device, work: str, n_bytes: float, cpu_seconds: float) -> None:
    memory, time = size_text(n_bytes), duration_text(cpu_seconds / device.threads)
    if n_bytes > device.memory:
        memory += f" (only {size_text(device.memory)} may be used, so it will be slower)"
    reporter.say(f"{work}; memory about {memory}; time about {time}{' without the GPU' * (device.name == 'cuda')}")


@contextmanager
def open_runner(
    folder: RunFolder,
    settings: dict[str, Any],
    data: dict[str, Any],
    compute: Compute,
    device: Device,
    reporter: Reporter,
) -> Iterator[Runner]:
    named = {f"--{name.replace('_', '-')}": value for name, value in settings.items() if name not in _FILE_SETTINGS}
    with open_cluster(compute, device) as cluster:
        if folder.begin(named | data):
            reporter.say(f"Continuing the unfinished run in {folder.path}")
        yield Runner(reporter, folder.checkpoint, cluster)
