"""Where compiled kernels and downloaded data sets are kept."""

import hashlib
import os
import tempfile
from functools import cache
from pathlib import Path

import platformdirs


def cache_home() -> Path:
    return Path(os.environ.get("GPU_MDSFS_CACHE") or platformdirs.user_cache_dir("gpu-mdsfs"))


@cache
def kernel_folder() -> Path | None:
    """A writable folder named for the sources: Numba alone misses edits to a helper in another file."""
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    folder = cache_home() / "kernels" / hashlib.sha256(sources).hexdigest()[:16]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    return folder
