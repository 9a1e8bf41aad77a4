"""Files that put records into clusters or folds, or columns into groups."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from gpu_mdsfs.errors import InputError, listing
from gpu_mdsfs.io.audit import Audit
from gpu_mdsfs.io.labels import index_by_name
from gpu_mdsfs.io.numbers import is_number
from gpu_mdsfs.io.tables import ID_NAMES, read_pairs
from gpu_mdsfs.io.text import Source, open_source
from gpu_mdsfs.matrix import Layout
from gpu_mdsfs.records import Record

_CD_HIT_MEMBER = re.compile(r"\d+\s+\d+(?:aa|nt), >(.*?)\.\.\.(?: .*)?")


def _cd_hit_members(source: Source) -> Iterator[tuple[str, str]]:
    cluster = ""
    for number, text in source.lines:
        if text.startswith(">Cluster"):
            cluster = text
        elif match := _CD_HIT_MEMBER.fullmatch(text.strip()):
            yield match[1], cluster
        elif text.strip():
            raise source.error(number, "not a line of CD-HIT's .clstr format")


def read_cluster_links(path: str, records: Sequence[Record], audit: Audit) -> np.ndarray:
    """[link, 2]: pairs of records that must share a fold."""
    with open_source(path) as source:
        if any(text.startswith(">Cluster") for _, text in source.peek(1)):
            members = list(_cd_hit_members(source))
        else:
            named, rows = read_pairs(
                source, audit, (*ID_NAMES, "member"), ("cluster", "clusterid", "representative", "group")
            )
            members = [(row.cells[not named], row.cells[named]) for row in rows]
            if not named and not {cluster for _, cluster in members} <= {member for member, _ in members}:
                raise source.error(
                    None, "this is not MMseqs2's representative and member; head its columns 'id' and 'cluster'"
                )
    known = index_by_name(records)
    # CD-HIT cuts ids to 19 characters unless it is run with -d 0.
    cut: dict[str, list[int]] = {}
    for name, row in known.items():
        cut.setdefault(name[:19], []).append(row)
    first: dict[str, int] = {}
    links = []
    for name, cluster in members:
        rows_named = {known[name]} if name in known else set(cut.get(name, ()))
        if len(rows_named) > 1:
            raise InputError(f"{path}: the shortened id {name!r} fits several records; run CD-HIT with -d 0")
        if not rows_named:
            audit.count("Cluster members that match no record", name)
        links += [(first.setdefault(cluster, row), row) for row in rows_named]
    if not links:
        raise InputError(f"no id in {path} matches a record; the records have ids such as {records[0].id!r}")
    for row in sorted(set(range(len(records))) - {row for _, row in links}):
        audit.count("Records missing from the cluster file", records[row].id)
    return np.array(links)


def _read_map(path: str, keys: Sequence[str], value: str, audit: Audit) -> dict[str, str]:
    with open_source(path) as source:
        found: dict[str, str] = {}
        for line, (key, given) in read_pairs(source, audit, keys, [value])[1]:
            if found.setdefault(key, given) != given:
                raise source.error(line, f"{key!r} already has the {value} {found[key]!r}")
    return found


def read_folds(path: str, records: Sequence[Record], audit: Audit) -> tuple[np.ndarray, list[str]]:
    """Each record's fold number, and the folds' names in the file."""
    found = _read_map(path, ID_NAMES, "fold", audit)
    given = [next((found[name] for name in record.names if name in found), "") for record in records]
    if missing := [record.id for record, fold in zip(records, given, strict=True) if not fold]:
        raise InputError(f"{path} gives no fold for {listing(missing)}")
    names = sorted(set(given), key=lambda name: (len(name), name))
    if any(map(is_number, names)) and (odd := [name for name in names if not is_number(name)]):
        raise InputError(f"{path} has {listing(map(repr, odd))} among numbered folds; give every record a fold")
    if len(names) < 2:
        raise InputError(f"{path} puts every record in one fold")
    audit.note(f"{len(names)} folds from {path}")
    numbers = {name: number for number, name in enumerate(names)}
    return np.array([numbers[fold] for fold in given]), names


def column_groups(columns: Sequence[str], groups: str | None, audit: Audit) -> Layout:
    """`groups` is None for one column each, `prefix`, or a table of `column` and `group`."""
    if groups is None:
        found = {}
    elif groups == "prefix":
        found = {column: re.sub(r"(?<=.)(\.[^.]*|_[^_.]*)$", "", column) for column in columns}
    else:
        found = _read_map(groups, ("column", "feature"), "group", audit)
        if strangers := sorted(found.keys() - set(columns)):
            raise InputError(f"{groups} names columns that the data lacks: {listing(strangers)}")
        for column in columns:
            if column not in found:
                audit.count("Columns left in a group of their own", column)
    layout: Layout = {}
    for column in columns:
        layout.setdefault(found.get(column, column), []).append(column)
    return layout
