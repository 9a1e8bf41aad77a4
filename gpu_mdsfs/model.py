"""A fitted model and its file, which holds arrays and JSON and never a pickle."""

import json
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gpu_mdsfs import __version__
from gpu_mdsfs.errors import InputError
from gpu_mdsfs.features.recipe import Recipe
from gpu_mdsfs.hardware import Compute
from gpu_mdsfs.io.audit import Audit
from gpu_mdsfs.io.data import ReadOptions
from gpu_mdsfs.io.letters import records_of
from gpu_mdsfs.matrix import Matrix
from gpu_mdsfs.records import Record
from gpu_mdsfs.scoring.scorer import NATIVE
from gpu_mdsfs.scoring.workspace import Parameters
from gpu_mdsfs_kernels.devices import Device

FORMAT = "gpu-mdsfs model"
FORMAT_VERSION = 1
FILE_NAME = "model.npz"
_BATCH_BYTES = 32 << 20


@dataclass(frozen=True)
class Model:
    recipe: Recipe
    #: In the order of the parameters' columns.
    groups: list[str]
    classes: list[str]
    classifier: str
    parameters: Parameters
    settings: dict[str, Any]

    @property
    def score_name(self) -> str:
        return NATIVE[self.classifier].score_name

    def score_batches(self, records: Iterable[Record], device: Device) -> Iterator[tuple[list[Record], np.ndarray]]:
        """Runs of records, each with its scores [record, class]. The first highest score is the prediction."""
        parameters = {name: device.put(values) for name, values in self.parameters.items()}
        # Pairs of classes and support vectors each take a temporary value for every row.
        per_row = (
            len(self.parameters.get("bias", ())) * 3 + len(self.parameters.get("vectors", ())) * 3 + len(self.classes)
        )
        step = max(1, _BATCH_BYTES // (8 * per_row))
        for batch in self.recipe.batches(records, _BATCH_BYTES):
            matrix = self.recipe.compute(batch, device).named(self.groups)
            for first in range(0, len(batch), step):
                rows = Matrix(device, matrix.values[first : first + step], matrix.layout)
                yield (batch[first : first + step], device.get(NATIVE[self.classifier].class_scores(parameters, rows)))

    def predict_scores(
        self, sequences: Any, *, device: str = "auto", pssm: str | None = None, go: str | None = None
    ) -> np.ndarray:
        """[sequence, class]: probabilities or vote shares. `pssm` and `go` need a mapping of id to sequence."""
        audit = Audit()
        records = self.recipe.attach(records_of(sequences, audit), ReadOptions(pssm=pssm, go=go), audit)
        return np.concatenate([scores for _, scores in self.score_batches(records, Compute(device).open())])

    def predict(self, sequences: Any, **options: Any) -> np.ndarray:
        return np.array(self.classes)[self.predict_scores(sequences, **options).argmax(axis=1)]

    def save(self, path: Path) -> None:
        description = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "written_by": __version__,
            "features": self.recipe.as_json(),
            **{name: getattr(self, name) for name in ("groups", "classes", "classifier", "settings")},
        }
        text = np.frombuffer(json.dumps(description).encode(), np.uint8)
        np.savez_compressed(path, allow_pickle=False, description=text, **self.parameters)

    @staticmethod
    def load(path: str | Path) -> "Model":
        """From a `select` folder or its model file."""
        path = Path(path) / FILE_NAME if Path(path).is_dir() else Path(path)
        if not path.is_file():
            raise InputError(
                f"there is no model at {path}; give the folder of a finished select run, or its {FILE_NAME}"
            )
        try:
            with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                description = json.loads(archive["description"].tobytes())
                if description["format"] == FORMAT and description["format_version"] > FORMAT_VERSION:
                    raise InputError(
                        f"{path} is from a newer release (model format {description['format_version']}); "
                        "upgrade gpu-mdsfs"
                    )
                parameters = {name: archive[name] for name in NATIVE[description["classifier"]].shapes}
            fields = {name: description[name] for name in ("groups", "classes", "classifier", "settings")}
            model = Model(Recipe.from_json(description["features"]), parameters=parameters, **fields)
            model._check()
        except InputError:
            raise
        except (
            OSError,
            EOFError,
            ValueError,
            LookupError,
            TypeError,
            AttributeError,
            RuntimeError,
            zipfile.BadZipFile,
            zlib.error,
        ) as error:
            raise InputError(f"{path} is damaged, or is not a gpu-mdsfs model ({error})") from error
        return model

    def _check(self) -> None:
        """Kernels trust their arrays, so every size must agree before one runs."""
        n_classes, n_columns = len(self.classes), sum(len(self.recipe.layout[group]) for group in self.groups)
        sizes = {
            "1": 1,
            "2": 2,
            "c": n_classes,
            "s": n_classes + 1,
            "p": n_classes * (n_classes - 1) // 2,
            "d": n_columns,
        }
        for name, axes in NATIVE[self.classifier].shapes.items():
            values = self.parameters[name]
            expected = tuple(sizes.setdefault(axis, size) for axis, size in zip(axes, values.shape, strict=True))
            if values.shape != expected or values.dtype not in (np.float64, np.int64) or np.isnan(values).any():
                raise ValueError(f"{name} does not fit the rest")
        _require(all(_is_sound(vars(family)) for family in self.recipe.families), "its features are not well defined")
        if "sizes" in self.parameters:
            _require(
                self.parameters["sizes"][0] >= 1 and self.parameters["sizes"][1] == n_classes, "its sizes are wrong"
            )


def _require(holds: bool, problem: str) -> None:
    if not holds:
        raise ValueError(problem)


def _is_sound(fields: dict[str, Any]) -> bool:
    tables: Sequence[Any] = [scale.values for scale in fields.get("scales", [])]
    tables = [*tables, *(row for table in fields.get("distances", {}).values() for row in table)]
    return fields.get("lags", 1) >= 1 and all(len(row) == 20 and np.isfinite(row).all() for row in tables)
