"""Which features to make: families with their settings, in order."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from gpu_mdsfs.errors import InputError, listing, require_known
from gpu_mdsfs.features.autocorrelation import Autocorrelation
from gpu_mdsfs.features.base import Batch, Family
from gpu_mdsfs.features.composition import Composition
from gpu_mdsfs.features.correlation import Correlation
from gpu_mdsfs.features.go import GeneOntology
from gpu_mdsfs.features.kmer import Kmer
from gpu_mdsfs.features.options import FeatureOptions
from gpu_mdsfs.features.order import Order
from gpu_mdsfs.features.pseaac import PseAac
from gpu_mdsfs.features.pssm import Pssm
from gpu_mdsfs.features.rctd import Position, Rctd
from gpu_mdsfs.features.table import ReadyMade
from gpu_mdsfs.io.annotations import read_annotations, with_annotations
from gpu_mdsfs.io.audit import Audit
from gpu_mdsfs.io.data import MOST_COLUMNS, ReadOptions
from gpu_mdsfs.io.groupings import column_groups
from gpu_mdsfs.io.profiles import with_profiles
from gpu_mdsfs.matrix import Layout, Matrix
from gpu_mdsfs.records import Record, in_batches
from gpu_mdsfs.scales import Scale
from gpu_mdsfs_kernels.devices import Device

FAMILIES: dict[str, type[Family]] = {
    family.name: family
    for family in (Autocorrelation, Composition, Kmer, PseAac, Correlation, Rctd, Order, Position, GeneOntology, Pssm)
}


@dataclass(frozen=True)
class Recipe:
    families: tuple[Family, ...]

    @staticmethod
    def build(options: FeatureOptions, columns: Sequence[str], audit: Audit) -> "Recipe":
        """`columns` are those of the data, if it is a table of features."""
        if columns:
            if options != FeatureOptions(groups=options.groups):
                audit.warn("DATA is a table of features, so the options for making features are not used")
            return Recipe((ReadyMade(column_groups(columns, options.groups, audit)),))
        if options.groups:
            raise InputError("--groups is for a table of ready-made features")
        names = list(dict.fromkeys(name.strip() for name in options.features.split(",")))
        for name in names:
            require_known("feature family", name, FAMILIES)
        return Recipe(tuple(FAMILIES[name].build(options, audit) for name in names))

    def fitted(self, records: Sequence[Record]) -> "Recipe":
        return Recipe(tuple(family.fitted(records) for family in self.families))

    def narrowed(self, groups: Collection[str]) -> "Recipe":
        """At least these groups, and few others."""
        wanted = set(groups)
        return Recipe(tuple(family.narrowed(wanted) for family in self.families if wanted & family.layout().keys()))

    @cached_property
    def layouts(self) -> list[Layout]:
        return [family.layout() for family in self.families]

    @cached_property
    def layout(self) -> Layout:
        names = Counter(name for layout in self.layouts for name in layout)
        if repeated := [name for name, count in names.items() if count > 1]:
            raise InputError(f"two groups would be named {listing(repeated)}; rename the scale")
        layout = {name: columns for part in self.layouts for name, columns in part.items()}
        if (width := sum(map(len, layout.values()))) > MOST_COLUMNS:
            raise InputError(f"these features have {width:,} columns, and the limit is {MOST_COLUMNS:,}")
        return layout

    @cached_property
    def columns(self) -> list[str]:
        return [column for columns in self.layout.values() for column in columns]

    def seconds(self, n_residues: int) -> float:
        """Roughly, on one core."""
        return 1e-10 * n_residues * len(self.columns)

    @property
    def scales(self) -> list[Scale]:
        """Those that are groups."""
        return [scale for family in self.families if isinstance(family, Autocorrelation) for scale in family.scales]

    def attach(self, records: Iterable[Record], options: ReadOptions, audit: Audit) -> Iterator[Record]:
        """Join the profiles and annotations that the families need."""
        needs = {family.needs: family.name for family in self.families}
        for option, value in (("pssm", options.pssm), ("go", options.go)):
            if option in needs and not value:
                raise InputError(f"the {needs[option]} features need --{option}")
            if value and option not in needs:
                audit.warn(f"--{option} is not used, since none of the features needs it")
        if options.pssm and "pssm" in needs:
            records = with_profiles(records, options.pssm, audit)
        if options.go and "go" in needs:
            records = with_annotations(records, read_annotations(options.go, audit), audit)
        reach, ready_made = (max(family.reach for family in self.families), isinstance(self.families[0], ReadyMade))
        for record in records:
            if not ready_made and not record.sequence:
                raise InputError(
                    f"{record.place}: these features are made from sequences, and this is a table of features"
                )
            if 0 < len(record.sequence) <= reach:
                audit.count(f"Sequences too short for lag {reach}, which is 0 for them", record.id)
            yield record

    def batches(self, records: Iterable[Record], n_bytes: int) -> Iterator[list[Record]]:
        """Runs of records whose features and temporary arrays take about `n_bytes`."""
        per_residue = 1000 if any(family.needs == "pssm" for family in self.families) else 16
        return in_batches(records, max(1, n_bytes // (8 * len(self.columns) + 1000)), n_bytes // per_residue)

    def compute(self, records: Sequence[Record], device: Device) -> Matrix:
        matrix, row = Matrix.zeros(device, len(records), self.layout), 0
        for some in self.batches(records, device.scratch_bytes):
            batch, column = Batch(device, some), 0
            for family, layout in zip(self.families, self.layouts, strict=True):
                family.fill(batch, matrix.values[row : row + len(some)], column)
                column += sum(map(len, layout.values()))
            row += len(some)
        return matrix

    def as_json(self) -> list[dict[str, Any]]:
        def plain(name: str, value: Any) -> Any:
            return [scale._asdict() for scale in value] if name == "scales" else value

        return [
            {"family": each.name} | {k: plain(k, value) for k, value in vars(each).items()} for each in self.families
        ]

    @staticmethod
    def from_json(entries: list[dict[str, Any]]) -> "Recipe":
        families = []
        for entry in entries:
            fields = dict(entry)
            if "scales" in fields:
                fields["scales"] = [
                    Scale(**scale)._replace(values=tuple(scale["values"])) for scale in fields["scales"]
                ]
            families.append((FAMILIES | {ReadyMade.name: ReadyMade})[fields.pop("family")](**fields))
        return Recipe(tuple(families))
