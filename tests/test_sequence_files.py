"""DATA as users save it."""

import gzip

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpu_mdsfs.errors import InputError
from gpu_mdsfs.io import data
from gpu_mdsfs.io.audit import Audit
from gpu_mdsfs.io.data import ReadOptions, stream_records
from gpu_mdsfs.residues import LETTERS
from tests.samples import SMALL, damaged, read_tsv, run_command

CLEAN = ">a x\nMKVLAAGIVW\n>b é\nWWDEFHKLMN\n"
EXPECTED = [("a", "x", "MKVLAAGIVW"), ("b", "é", "WWDEFHKLMN")]


def described(records):
    return [
        (each.id, each.label, "".join((LETTERS + "X")[code] for code in each.sequence) or each.values.tolist())
        for each in records
    ]


@pytest.fixture
def read(tmp_path):
    def run(content, name="in.txt", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        run.audit = Audit()
        records = described(stream_records([str(tmp_path / name)], ReadOptions(**options), run.audit, labelled=True))
        run.counts = {each["change"]: each["count"] for each in run.audit.as_json()["changes"]}
        return records

    return run


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("MKVLAAGIVW", "mkvlaAGIVW"),
        CLEAN.replace("MKVLA", "MKV\nLA\n"),
        CLEAN.replace("\n", "\n\n \n"),
        CLEAN.replace("MKVLA", " MKV LA\t\u00a0"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip(),
        CLEAN.replace(">", "> "),
        "My proteins, March\n\n" + CLEAN,
        CLEAN.replace(">b", "\ufeff>b"),
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        gzip.compress(CLEAN.encode()),
        "id,label,sequence\na,x,MKVLAAGIVW\nb,é,WWDEFHKLMN\n",
        'Export, 2026\n\n"";"Sequence";"ID";"Class";note\n'
        '1; MKVLAAGIVW ;"a" ;x;"two\nlines; 1,5"\n;;;;\n2;wwdefhklmn;b;é\n',
        "Entry\tClass\tProtein sequence\r\na\tx\tMKVLAAGIVW\r\nb\té\tWWDEFHKLMN".encode("utf-16"),
    ],
)
def test_ordinary_files_equal_the_clean_one(read, content):
    assert read(content) == EXPECTED


def test_a_workbook(read, tmp_path):
    book = openpyxl.Workbook()
    for row in (["My set"], [], ["Name", "Label", "Seq"], [7, 1, "MKVL"], ["007", "NA", "WWDE"]):
        book.active.append(row)
    book.save(tmp_path / "book.xlsx")
    assert read((tmp_path / "book.xlsx").read_bytes()) == [("7", "1", "MKVL"), ("007", "NA", "WWDE")]


def test_standard_input_plain_or_compressed(cli, fasta, tmp_path):
    cli("features", fasta, *SMALL, "--out", tmp_path / "file.tsv")
    (tmp_path / "in.gz").write_bytes(gzip.compress(fasta.read_bytes()))
    with (tmp_path / "in.gz").open() as stream:
        assert run_command("features", "-", *SMALL, "--out", tmp_path / "gz.tsv", stdin=stream).returncode == 0
    assert run_command("features", "-", *SMALL, "--out", tmp_path / "pipe.tsv", input=fasta.read_text()).returncode == 0
    assert read_tsv(tmp_path / "pipe.tsv") == read_tsv(tmp_path / "gz.tsv") == read_tsv(tmp_path / "file.tsv")


def test_what_is_removed_or_mapped_is_counted(read):
    assert read(">a\nM-K..UOXBZJW*\n") == [("a", None, "MKCKXXXXW")]
    unknown = {f"{letter} kept as unknown": 1 for letter in "XBZJ"}
    assert read.counts == {"Gaps removed": 3, "Closing stops removed": 1, "U read as C": 1, "O read as K": 1, **unknown}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (">a\nMKV\nLA*\nGW\n", r"line 3: '\*' in the sequence of 'a'; a stop"),
        (">a\nMKV\n61 LAG\n", "line 3: '6'"),
        (">a\nMK?V\n", r"line 2: '\?'"),
        (">a\nMKV>b\nWW\n", "line 2: '>'.*header must start its own line"),
        (">a\nMKV\nFOLD(2) globins\n>b\nWW\n", "line 3"),
        (">a\nMKV\nAlpha proteins\n>b\nWW\n", "line 3: 'Alpha proteins' looks like a title"),
        (">a\nmkv\n\nNegatives\n>b\nww\n", "line 4: 'Negatives' looks like a title"),
        (">a\nMKVLAG\nWW\n\nNEGATIVE SET\n>b\nWW\n", "line 5: 'NEGATIVE SET' looks like a title"),
        ("MKVL\nNegatives\nWWDE\n", "line 2: 'Negatives' looks like a title"),
        (">a\n>b\nWW\n", "line 1: 'a' has no sequence"),
        (">a\nXXBZ\n", "'a' has no known residue"),
        (">\nMKV\n", "line 1: a header with no id"),
        (">a\nMK\n>b\nMK\n>a\nWW\n", "line 5: the id 'a' is also at .*line 1"),
        ("MKVLAAGIVWMKVLAAGIVW\n>a\nMK\n", "line 1: a sequence before the first header"),
        (">a\nATGGCGTTAGCCNNAT\n>b\nGGCATTAG\n", "DNA or RNA"),
        (">a\naugGCGUUAGCCAUGGA\n", "DNA or RNA"),
        (">a\x1b[2J x\nMK\n", "control character"),
        ("", "empty"),
        (b"\x89PNG\r\n\x1a\n\0\0", "not text"),
        (b"PK\x03\x04 broken", "not a readable Excel workbook"),
        (gzip.compress(CLEAN.encode())[:-9], "cannot read"),
        (">a\n" + "M" * 100_001, "limit is 100,000"),
        ("id,sequence\na,MK1\n", "line 2: '1'"),
        ("id,sequence\n,MK\n", "line 2: this row has no id"),
        ('id,sequence,note\na,MK,"open\nb,WW,x\n', "line 2: cannot split"),
        ("id,class,family,sequence\na,x,y,MK\nb,x,y,MK,extra\n", "line 3: 5 cells under a header of 4"),
        ("id,label,class,sequence\na,x,y,MK\n", "'label' or 'class'; choose with --label-column"),
        ("id,chain\na,MK\n", "--sequence-column"),
        ("id,label,f1,f2\na,x,1,2\nb,y,3,\n", "line 3: column 'f2' is empty"),
        ("id,label,f1,f2\na,x,1,2\nb,y,nan,4\n", "line 3: column 'f1' holds 'nan'"),
        ("id,label,f1\na,x,1e999\n", "beyond the limit"),
        ("id,f,f\na,1,2\n", "two columns are named 'f'"),
        ("id;f\na;1,234\nb;12\n", "line 2: the comma in '1,234' may mark decimals or thousands"),
        ("id;f\na;1.234\nb;1,5\n", r"a point \(line 2\) and a comma \(line 3\)"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_files_are_refused_with_the_place_and_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_too_many_records_are_refused(read, monkeypatch):
    monkeypatch.setattr(data, "MOST_RECORDS", 1)
    with pytest.raises(InputError, match="line 3: more than the limit of 1 records"):
        read(CLEAN)


def test_a_peptide_that_spells_dna_is_a_protein_among_proteins(read):
    assert read(">g x\nGATTACA\n" + CLEAN)[0] == ("g", "x", "GATTACA")


def test_bare_sequences_are_numbered(read):
    assert read("MKVL\n\nwwde\n") == [("1", None, "MKVL"), ("2", None, "WWDE")]
    assert read("Proteins\nMKVL\n") == read("My test set\nMKVL\n") == [("1", None, "MKVL")]
    assert read("Sequence\nMKVL\n") == [("1", None, "MKVL")]


def test_a_column_named_like_a_label_is_never_a_feature(read):
    assert read("id,label,target,fold,W,Y\na,x,1,3,0.5,0.25\n") == [("a", "x", [0.5, 0.25])]
    assert read.counts == {"Columns not used as features": 2}


def test_column_options_settle_doubt(read):
    content = "code,id,chain,kind,label\na,1,MKVL,x,z\n"
    assert read(content, id_column="code", sequence_column="chain", label_column="kind") == [("a", "x", "MKVL")]


@pytest.mark.parametrize(
    ("header", "label_from", "expected"),
    [
        ("a 5->3 exonuclease", "header", ("a", None)),
        ("a globin from a whale", "second-word", ("a", "globin")),
        ("name|1|training", "header", ("name", "1")),
        ("sp|P12345|NAME_HUMAN Albumin", "header", ("sp|P12345|NAME_HUMAN", None)),
        ("d1dlwa_ a.1.2.3 (A:) Hemoglobin {Ciliate}", "header", ("d1dlwa_", "a.1")),
        ("d1dlwa_/a.1.2.3", "header", ("d1dlwa_", "a.1")),
        ("d1dlwa_/a.1.2.3", "scop-class", ("d1dlwa_", "a")),
        ("d1dlwa_ a.1.2.3", "scop-superfamily", ("d1dlwa_", "a.1.2")),
        ("d1dlwa_ a.1", "scop-class", ("d1dlwa_", "a")),
        ("a x", "filename", ("a", "toxins")),
    ],
)
def test_headers(read, header, label_from, expected):
    assert read(f">{header}\nMK\n", "toxins.fa", label_from=label_from)[0][:2] == expected


names = (
    st.text(st.sampled_from("abNA07é-=+@ ,;\"'"), min_size=1, max_size=5)
    .map(str.strip)
    .filter(lambda text: text and text[0] != "'")
)
numbers = st.lists(st.integers(-(10**5), 10**5).map(lambda k: k / 16), min_size=2, max_size=2)


@given(
    rows=st.lists(st.tuples(names, names, numbers), min_size=1, max_size=6, unique_by=lambda row: row[0]),
    separator=st.sampled_from(",;\t"),
    mark=st.sampled_from(".,"),
    ending=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    title=st.sampled_from([[], ["Embeddings"], ["Set 2, final", ""]]),
)
@settings(max_examples=150)
def test_a_feature_table_survives_any_way_of_saving_it(read, rows, separator, mark, ending, encoding, title):
    def line(cells):
        return separator.join(
            '"' + cell.replace('"', '""') + '"' if {separator, '"'} & set(cell) else cell for cell in cells
        )

    body = [
        line([name, label, *(f"{value:.4f}".replace(".", mark) for value in values)]) for name, label, values in rows
    ]
    assert read(ending.join([*title, line(["id", "label", "f1", "f2"]), *body]).encode(encoding)) == rows


@pytest.mark.parametrize(
    "sample",
    [CLEAN + ">c x\nACD\nEF\n", "id,label,sequence\na,x,MKVL\nb,y,WWDE\n", "id\tlabel\tf\na\tx\t1.5\nb\ty\t-2\n"],
)
def test_damaged_files_are_read_or_refused_and_never_crash(read, sample):
    outcomes = set()
    for content in damaged(sample):
        try:
            records = read(content)
        except InputError:
            outcomes.add("refused")
            continue
        outcomes.add("read")
        if content.lstrip().startswith(b">") and content.isascii() and not read.counts:
            lines = [line.strip() for line in content.decode().replace("\r", "\n").split("\n")]
            assert len(records) == sum(line.startswith(">") for line in lines)
            assert sum(len(each[2]) for each in records) == sum(
                c.isalpha() for line in lines if line[:1] != ">" for c in line
            )
    assert outcomes == {"read", "refused"}


@pytest.mark.parametrize(
    ("name", "outcome"),
    [
        ("ifeature_train-protein.txt", None),
        ("ilearnplus_peptide_sequences.txt", None),
        ("profet_scop_train_a.fasta", None),
        ("protr_align.fasta", None),
        ("protr_extracell.fasta", None),
        ("pfeature_protein.seq", 3),
        ("pysar_absorption.txt", 81),
        ("protr_mitochondrion.fasta", "line 2: '>'"),
    ],
)
def test_other_tools_files(shared, read, name, outcome):
    content = (shared / "wild" / name).read_bytes()
    if isinstance(outcome, str):
        with pytest.raises(InputError, match=outcome):
            read(content)
    else:
        assert len(read(content)) == (outcome or content.count(b">"))
