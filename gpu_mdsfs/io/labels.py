"""Join a label table to records by id, and check that the labels make classes."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from gpu_mdsfs.errors import InputError, listing
from gpu_mdsfs.io.audit import Audit
from gpu_mdsfs.io.data import ReadOptions, label_column
from gpu_mdsfs.io.tables import ID_NAMES, LABEL_NAMES, Table, has_any
from gpu_mdsfs.io.text import CONTROL, open_source
from gpu_mdsfs.records import Record

MOST_CLASSES = 2000


def index_by_name(records: Sequence[Record]) -> dict[str, int]:
    """Ids, and those aliases that only one record has."""
    owners = Counter(alias for record in records for alias in set(record.aliases))
    aliases = {alias: k for k, record in enumerate(records) for alias in record.aliases if owners[alias] == 1}
    return aliases | {record.id: k for k, record in enumerate(records)}


def _columns(table: Table, options: ReadOptions, known: dict[str, int]) -> tuple[int, int]:
    label_names = [options.label_column] if options.label_column else LABEL_NAMES
    id_names = [*ID_NAMES, options.id_column]

    def is_header(cells: list[str]) -> bool:
        named = has_any(cells, label_names) or has_any(cells, id_names)
        return named and sum(map(bool, cells)) > 1 and not any(cell in known for cell in cells)

    # A header can only stand above the first row that names a record.
    first_known = next((k for k, row in enumerate(table.head) if any(cell in known for cell in row.cells)), None)
    above = [row.cells for row in table.head[:first_known] if is_header(row.cells)]
    if not table.find_header(lambda cells: bool(above) and cells is above[-1]):
        table.skip_titles()
    used = [
        k
        for k in range(max((len(row.cells) for row in table.head), default=0))
        if any(row.cell(k) for row in table.head)
    ]
    matches = {k: len({row.cell(k) for row in table.head} & known.keys()) for k in used}
    ids = table.column(
        [options.id_column] if options.id_column and has_any(table.header, [options.id_column]) else ID_NAMES
    )
    if ids is None or (not matches.get(ids) and any(matches.values())):
        ids = max(used, key=lambda k: matches[k], default=0)
    labels = label_column(table, options.label_column, [ids])
    if labels is not None:
        return ids, labels
    numbers = [str(number) for number in range(len(table.head) + 1)]
    others = [k for k in used if k != ids and [row.cell(k) for row in table.head] not in (numbers[1:], numbers[:-1])]
    if len(others) != 1:
        raise table.source.error(
            None, "cannot tell which column holds the labels; head it 'label', or use --label-column"
        )
    return ids, others[0]


def join_labels(records: Sequence[Record], options: ReadOptions, audit: Audit) -> None:
    assert options.labels
    known, found = index_by_name(records), defaultdict[int, dict[str, int]](dict)
    with open_source(options.labels) as source:
        table = Table(source, audit)
        ids, labels = _columns(table, options, known)
        width = max((row.filled for row in table.head[:1]), default=0)
        for row in table:
            name, label = row.cell(ids).removeprefix(">"), row.cell(labels)
            if name not in known:
                audit.count("Label rows that match no record", name or source.place(row.line))
            elif CONTROL.search(label) or (not table.header and row.filled > width):
                raise source.error(row.line, "this label holds a separator or a control character; check its quotes")
            elif label:
                found[known[name]].setdefault(label, row.line)
    twice = [
        f"{records[k].id} ({' and '.join(f'{label!r} on line {line}' for label, line in lines.items())})"
        for k, lines in found.items()
        if len(lines) > 1
    ]
    if twice:
        raise InputError(f"{source.name} gives more than one label to {listing(twice)}")
    if not found:
        raise InputError(f"{source.name} labels none of the records; the records have ids such as {records[0].id!r}")
    for k, record in enumerate(records):
        record.label = next(iter(found.get(k, ())), None)
    audit.note(
        f"Labels: column {table.header[labels] if table.header else labels + 1!r} of {source.name}, joined by id"
    )


def with_labels(records: list[Record], options: ReadOptions, audit: Audit) -> list[Record]:
    if options.labels:
        join_labels(records, options, audit)
    missing = [record.id for record in records if record.label is None]
    if len(missing) == len(records):
        raise InputError(
            "found no labels; write each header as '>id label', give a table with --labels or --label-column, "
            "or use --label-from filename for one file per class"
        )
    if missing and not options.drop_unlabelled:
        raise InputError(f"no label for {listing(missing)}; label them, or use --drop-unlabelled")
    for name in missing:
        audit.count("Unlabelled records dropped", name)
    return [record for record in records if record.label is not None]


def in_classes(records: list[Record], options: ReadOptions, audit: Audit) -> list[Record]:
    """The records of the classes that are large enough, once the labels are seen to be classes."""
    sizes = Counter(str(record.label) for record in records)
    spellings: dict[str, str] = {}
    for label in sizes:
        if (other := spellings.setdefault(label.casefold(), label)) != label:
            raise InputError(f"the labels {other!r} and {label!r} differ only in letter case; use one spelling")
    for label, size in sorted(sizes.items()):
        if size < options.min_class_size:
            audit.count(f"Records dropped with classes of fewer than {options.min_class_size}", label, size)
            del sizes[label]
    if len(sizes) < 2:
        raise InputError(
            "at least two classes are needed, "
            f"and {'there is only ' + repr(*sizes) if sizes else 'none is large enough'}"
        )
    if 2 * len(sizes) > sizes.total():
        raise InputError(
            f"{len(sizes):,} different labels for {sizes.total():,} records ({listing(sizes, 4)}) look like a "
            "measurement or free text; bin them into classes"
        )
    if len(sizes) > MOST_CLASSES:
        raise InputError(f"{len(sizes):,} classes, and the limit is {MOST_CLASSES:,}; use --min-class-size")
    return [record for record in records if record.label in sizes]
