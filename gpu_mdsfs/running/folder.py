"""An output folder: locked while a run uses it, resumable until it is finished, and never half replaced."""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from gpu_mdsfs.errors import InputError, listing
from gpu_mdsfs.io.output import write_json

CHECKPOINT_VERSION = 1
RESULT = "result.json"


class RunFolder:
    """A context manager. `outputs` names each file that the command writes there."""

    def __init__(self, path: Path, outputs: Sequence[str], force: bool = False) -> None:
        self.path, self._outputs, self._force = path, outputs, force
        self.checkpoint = path / "checkpoint"
        self._manifest = self.checkpoint / "run.json"
        self._lock = FileLock(path / ".lock", blocking=False)

    def __enter__(self) -> "RunFolder":
        self._is_new = not self.path.exists()
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            self._lock.acquire()
        except Timeout:
            raise InputError(f"another run is writing to {self.path}") from None
        except OSError as error:
            raise InputError(f"cannot write to the folder {self.path}: {error.strerror}") from error
        try:
            self._check_is_free()
        except BaseException:
            self.__exit__()
            raise
        return self

    def _check_is_free(self) -> None:
        if (self.path / RESULT).exists() and not self._force:
            raise InputError(f"{self.path} holds a finished run; choose another --out, or replace it with --force")
        present = [name for name in self._outputs if (self.path / name).exists()]
        if present and not self._manifest.exists() and not self._force:
            raise InputError(f"{self.path} already holds {listing(present)}; choose another --out, or use --force")
        strangers = [path for path in self.checkpoint.glob("*") if path.suffix not in (".jsonl", ".partial")]
        if strangers and not self._manifest.exists():
            raise InputError(f"{self.checkpoint} is not a checkpoint of this program; choose another --out")

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            # Removed while it is held, so that no other run can have locked this file.
            Path(self._lock.lock_file).unlink()
        self._lock.release()
        if self._is_new:
            with suppress(OSError):
                self.path.rmdir()

    def begin(self, identity: dict[str, Any]) -> bool:
        """Start or continue the run that `identity` describes, and say whether it continues."""
        identity = json.loads(json.dumps(identity))
        if self._manifest.exists():
            problem = self._mismatch(identity)
            if not problem:
                return True
            if not self._force:
                raise InputError(
                    f"{self.path} holds an unfinished run {problem}; repeat its command, or start again with --force"
                )
        shutil.rmtree(self.checkpoint, ignore_errors=True)
        self.checkpoint.mkdir()
        write_json(self._manifest, {"format_version": CHECKPOINT_VERSION, "identity": identity})
        return False

    def _mismatch(self, identity: dict[str, Any]) -> str | None:
        try:
            stored = json.loads(self._manifest.read_bytes())
            version, before = stored["format_version"], dict(stored["identity"])
        except (ValueError, KeyError, TypeError):
            return "whose checkpoint is damaged"
        if version != CHECKPOINT_VERSION:
            return f"from a newer release (checkpoint format {version})"
        # Names with no leading dashes are digests of data, whose values would mean nothing.
        changes = [
            f"{name} (was {before.get(name)}, now {value})" if name.startswith("--") else name
            for name, value in identity.items()
            if before.get(name) != value
        ]
        return f"with other {listing(changes)}" if changes else None

    @contextmanager
    def publishing(self) -> Iterator[Path]:
        """A folder to write all outputs to. They replace earlier ones only when all are written."""
        staging = self.checkpoint / "staging"
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir()
        try:
            yield staging
        except BaseException:
            shutil.rmtree(staging, ignore_errors=True)
            raise
        # The result goes first and comes back last, so a folder that has one is whole.
        for name in (RESULT, *self._outputs):
            (self.path / name).unlink(missing_ok=True)
        for file in sorted(staging.rglob("*.*"), key=lambda file: file.name == RESULT):
            target = self.path / file.relative_to(staging)
            target.parent.mkdir(exist_ok=True)
            file.replace(target)
        shutil.rmtree(self.checkpoint)
