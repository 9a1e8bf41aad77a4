"""Labels, scales, clusters, folds, profiles and annotations as users save them."""

import gzip
import shutil
import subprocess
from functools import partial

import numpy as np
import openpyxl
import pytest

from gpu_mdsfs.dataset import Dataset, read_labelled
from gpu_mdsfs.errors import InputError
from gpu_mdsfs.features.options import FeatureOptions
from gpu_mdsfs.io.annotations import read_annotations, with_annotations
from gpu_mdsfs.io.audit import Audit, audit_lines
from gpu_mdsfs.io.data import ReadOptions
from gpu_mdsfs.io.groupings import column_groups, read_cluster_links, read_folds
from gpu_mdsfs.io.labels import in_classes, with_labels
from gpu_mdsfs.io.profiles import read_profile, with_profiles
from gpu_mdsfs.io.scales import find_scales
from gpu_mdsfs.records import Record
from gpu_mdsfs.residues import LETTERS, THREE_LETTER, encode
from tests.samples import SMALL, damaged, mutated, profile_text, proteins, random_profile, read_tsv, write_fasta


@pytest.fixture
def saved(tmp_path):
    def save(content, name="file.txt"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(tmp_path / name)

    return save


def three_records():
    return [Record("007"), Record("NA"), Record("sp|P1|A_HUMAN", aliases=("P1", "A_HUMAN"))]


def labels_from(path, audit=None, **options):
    return [
        record.label for record in with_labels(three_records(), ReadOptions(labels=path, **options), audit or Audit())
    ]


SHEET = "id,label\n007,NA\nNA,01\nP1,é\n"


@pytest.mark.parametrize(
    "content",
    [
        SHEET,
        SHEET.replace(",", ";").replace("\n", "\r\n").encode("cp1252"),
        SHEET.replace(",", "\t").encode("utf-16"),
        SHEET.replace(",", "  ").encode("utf-8-sig"),
        "sep=;\n" + SHEET.replace(",", ";"),
        "sp|P1|A_HUMAN\té\nNA\t01\n007\tNA\n",
        "Labels for my set\n007,NA\n\nNA,01\n,\nP1,é\n",
        'Labels, final version\nby class,,\n\nCLASS,note,Id\nNA,"a, b",007\n01,,NA\né,,P1\n',
        '"","ID","Label"\n"1", "007" ,"NA"\n"2","NA", 01 \n"3","P1","é"\n',
        '"id"\t"label"\n"1"\t"007"\t"NA"\n"2"\t"NA"\t"01"\n"3"\t"P1"\t"é"\n',
        "1,007,NA\n2,NA,01\n3,P1,é\n",
        "gene,kind\n007,NA\nNA,01\nP1,é\nunknown,x\n",
        "NA,007\n01,NA\né,P1\n",
    ],
)
def test_label_tables(saved, content):
    assert labels_from(saved(content)) == ["NA", "01", "é"]


def test_a_label_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Title"], [], [None, "Label", "ID"], [None, 1, "007"], [None, 2.5, "NA"], [None, "NA", "P1"]):
        book.active.append(row)
    book.save(tmp_path / "labels.xlsx")
    assert labels_from(str(tmp_path / "labels.xlsx")) == ["1", "2.5", "NA"]


def test_our_own_apostrophes_are_removed(saved):
    assert labels_from(saved("id,label\n007,'=1+1\nNA,-1\nP1,'twas\n")) == ["=1+1", "-1", "'twas"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,label\n7,a\nNA,b\nP1,\n", "no label for 007, sp|P1|A_HUMAN; .* --drop-unlabelled"),
        (SHEET + "007,other\n", r"more than one label to 007 \('NA' on line 2 and 'other' on line 5\)"),
        ("id,label\nx,a\n", "labels none of the records"),
        ("id,colour,size\n007,a,b\nNA,a,c\n", "cannot tell which column"),
        ("007,a\nNA,b,c\nP1,b\n", "cannot tell which column"),
    ],
)
def test_doubtful_label_tables(saved, content, message):
    with pytest.raises(InputError, match=message):
        labels_from(saved(content))


def test_unlabelled_records_are_dropped_on_request_and_listed(saved):
    audit = Audit()
    assert labels_from(saved("id,label\nNA,b\nstranger,c\n"), audit, drop_unlabelled=True) == ["b"]
    assert "Unlabelled records dropped: 2 (007; sp|P1|A_HUMAN)" in audit_lines(audit.as_json())
    assert "Label rows that match no record: 1 (stranger)" in audit_lines(audit.as_json())


@pytest.mark.parametrize(
    ("labels", "message"),
    [("aaAAbb", "'a' and 'A' differ only in letter case"), ("aaaa", "only 'a'"), ("abcda", "measurement or free text")],
)
def test_labels_that_are_not_classes(labels, message):
    with pytest.raises(InputError, match=message):
        in_classes([Record(str(k), label=label) for k, label in enumerate(labels)], ReadOptions(), Audit())


def test_tiny_classes_warn_or_are_dropped(select, tmp_path):
    path = write_fasta(tmp_path / "in.fa", [*proteins(40, 2), ("lone", "rare", "MKW")])
    audit = select(path, *SMALL)["audit"]
    assert any("too few independent members" in text and "rare" in text for text in audit["warnings"])
    assert {"change": "Sequences too short for lag 4, which is 0 for them", "count": 1, "where": ["lone"]} in audit[
        "changes"
    ]
    result = select(path, *SMALL, "--min-class-size", 2, out="other")
    assert (result["n_classes"], result["audit"]["changes"][0]["where"]) == (2, ["rare"])


VALUES = [k / 4 - 1 for k in range(20)]
ORDER = sorted(range(20), key=LETTERS.__getitem__)
ACROSS = "name\t" + "\t".join(sorted(LETTERS)) + "\nmine\t" + "\t".join(str(VALUES[k]) for k in ORDER) + "\n"
DOWN = "residue,mine\n" + "".join(f"{THREE_LETTER.split()[k]},{VALUES[k]}\n" for k in ORDER)
FLAT = (
    "H mine\nD A made-up scale\n  on two lines\nI "
    + " ".join(f"{LETTERS[k]}/{LETTERS[k + 10]}" for k in range(10))
    + "\n "
    + " ".join(map(str, VALUES[:10]))
    + "\n "
    + " ".join(map(str, VALUES[10:]))
    + "\n//\n"
)


@pytest.mark.parametrize(
    "content",
    [
        ACROSS,
        ACROSS.lower().replace("\t", ";").replace(".", ","),
        ("My scale\n\n" + ACROSS.replace("-", "−")).encode("utf-16"),
        DOWN,
        "".join(",".join([*line.split(",")[::-1]]) + "\n" for line in DOWN.splitlines()),
        DOWN.replace("\n", "\n,kcal/mol\n", 1),
        "Scale of 2026\n"
        + DOWN.upper().replace("MINE", "mine").replace(",", ";").replace(".", ",").replace("\n", "\r\n;\r\n"),
        DOWN.partition("\n")[2].replace(",", " "),
        FLAT,
        FLAT.replace("\n", "\r\n"),
    ],
)
def test_scale_files_are_matched_by_residue(saved, content):
    assert [(scale.name, list(scale.values)) for scale in find_scales(saved(content, "mine.txt"), Audit())] == [
        ("mine", VALUES)
    ]


def test_scales_named_like_residues_may_head_the_columns(saved):
    paper = find_scales("paper30", Audit())
    rows = [
        ["aa", *(scale.name for scale in paper)],
        *([letter, *(str(scale.values[k]) for scale in paper)] for k, letter in enumerate(LETTERS)),
    ]
    for table in (rows, zip(*rows, strict=True)):
        found = find_scales(saved("\n".join(map(",".join, table))), Audit())
        assert [scale[:2] for scale in found] == [scale[:2] for scale in paper]


def test_the_scales_command_writes_a_file_that_reads_back(cli, saved):
    assert [each[:2] for each in find_scales(saved(cli("scales", "--values")), Audit())] == [
        each[:2] for each in find_scales("paper30", Audit())
    ]
    assert [row["scale"] for row in read_tsv(cli("scales", "kyte", "hydropathy"))] == ["KYTJ820101"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (DOWN.replace("Trp", "Tyr"), "named once, which is not so for W, Y"),
        (DOWN.replace("-1.0", "high"), "'A of mine' holds 'high'"),
        ("a,b\n1,2\n", "names the 20 residues"),
    ],
)
def test_bad_scale_files(saved, content, message):
    with pytest.raises(InputError, match=message):
        find_scales(saved(content), Audit())


def test_an_unknown_scale_gets_the_nearest_names():
    with pytest.raises(InputError, match=r"unknown scale 'KYTJ82101'; the nearest are KYTJ820101"):
        find_scales("H,KYTJ82101", Audit())


def test_missing_values_constant_scales_and_rescalings_are_reported(saved):
    audit = Audit()
    scales = find_scales("aaindex", audit)
    assert (len(scales), sum(bool(scale.filled) for scale in scales), len(find_scales("aaindex544", Audit()))) == (
        566,
        13,
        544,
    )
    rows = "".join(f"{letter},{k if k else 'NA'},{2 * k + 1 if k else 21},3\n" for k, letter in enumerate(LETTERS))
    audit = Audit()
    assert find_scales(saved("aa,p,q,flat\n" + rows), audit)[0].values[0] == 10
    assert audit_lines(audit.as_json())[1:] == [
        "Missing scale values set to their scale's mean: 1 (p)",
        "Pairs of scales that are rescalings of each other: 1 (p and q)",
        "Warning: the scale flat is constant, so its features are all zero",
    ]


def test_a_selected_scale_that_one_residue_dominates_is_flagged(select, fasta):
    assert any(
        "P, dominates the selected scale S" in text
        for text in select(fasta, "--scales", "S", "--outer-folds", 0)["audit"]["warnings"]
    )


SEQUENCE = "MKVLW"
PROFILE = random_profile(np.random.default_rng(0), SEQUENCE)


@pytest.mark.parametrize(
    ("width", "order", "name"),
    [(4, LETTERS, "a.pssm"), (3, LETTERS, "a.fasta.pssm"), (3, "".join(sorted(LETTERS)), "a.txt")],
)
def test_profiles(saved, tmp_path, width, order, name):
    scores, percentages = np.where(np.arange(20) < 2, [-10] + [-11] * 19, PROFILE[0]), PROFILE[1] * (width == 4)
    saved(profile_text(SEQUENCE, scores, percentages, width, order), name)
    saved(f">a\n{SEQUENCE}\n", "a.fasta")
    (record,) = with_profiles([Record("a", sequence=encode(SEQUENCE))], str(tmp_path), Audit())
    np.testing.assert_array_equal(record.profile, [scores, percentages])


def test_missing_and_foreign_profiles_are_all_listed(saved, tmp_path):
    saved(profile_text(SEQUENCE, *PROFILE), "b.pssm")
    with pytest.raises(InputError, match=r"no PSSM for a, c; .* differ from the sequence of b"):
        list(with_profiles([Record(name, sequence=encode("MKVLA")) for name in "abc"], str(tmp_path), Audit()))


def gaf_row(name, qualifier, term):
    return "\t".join(
        [
            "UniProtKB",
            name,
            "gene",
            qualifier,
            term,
            "PMID:1",
            "IDA",
            "GO:0000009",
            "F",
            "",
            "",
            "protein",
            "taxon:1",
            "20260101",
            "X",
            "",
            "",
        ]
    )


GAF = "\n".join(
    [
        "!gaf-version: 2.2",
        gaf_row("P1", "enables", "GO:0000001"),
        gaf_row("P1", "NOT|enables", "GO:0000003"),
        gaf_row("P1", "", "GO:0000002"),
    ]
)


@pytest.mark.parametrize(
    "content",
    [
        GAF,
        gzip.compress(GAF.encode()),
        "P1\tGO:0000001;GO:0000002\nNA\t\n",
        "GO:0000001 GO:0000002\tP1\n",
        "id,terms\nP1,GO:0000001,GO:0000002\n",
        "P1\tGO:0000001\nP1\tGO:0000002\nP1\tNOT\tGO:0000003\n",
        "Entry\tGene Ontology (GO)\nP1\tcytosol [GO:0000001]; a, b [GO:0000002]\n",
    ],
)
def test_annotations(saved, content):
    audit = Audit()
    records = list(with_annotations(three_records(), read_annotations(saved(content), audit), audit))
    assert [record.terms for record in records] == [set(), set(), {"GO:0000001", "GO:0000002"}]
    assert "Records with no GO term, given zeros: 2 (007; NA)" in audit_lines(audit.as_json())


CLSTR = ">Cluster 0\n0\t9aa, >007... *\n1\t8aa, >sp|P1|A_HUMAN... at 75.00%\n>Cluster 1\n0\t7aa, >NA... *\n"


@pytest.mark.parametrize("content", [CLSTR, "007\t007\n007\tP1\nNA\tNA\n", "Cluster;ID\nx;007\ny;NA\nx;P1\n"])
def test_cluster_files(saved, content):
    assert {tuple(link) for link in read_cluster_links(saved(content), three_records(), Audit()).tolist()} == {
        (0, 0),
        (0, 2),
        (1, 1),
    }


def test_a_headless_table_of_ids_and_clusters_is_not_taken_for_mmseqs(saved):
    with pytest.raises(InputError, match="head its columns 'id' and 'cluster'"):
        read_cluster_links(saved("007\tx\nP1\tx\n"), three_records(), Audit())


@pytest.mark.parametrize("program", ["mmseqs", "cd-hit"])
def test_no_real_cluster_is_split(select, tmp_path, program):
    if not shutil.which(program):
        pytest.skip(f"needs {program}")
    rng = np.random.default_rng(0)
    rows = [
        (f"{name}_{k}_of_a_long_family", label, mutated(rng, text, 0.12))
        for name, label, text in proteins(24, 2)
        for k in range(3)
    ]
    path = write_fasta(tmp_path / "in.fa", rows)
    command, output = {
        "mmseqs": (
            [
                "easy-cluster",
                path,
                "out",
                "scratch",
                "--min-seq-id",
                "0.5",
                "--threads",
                "1",
                "-s",
                "2",
                "-k",
                "5",
                "--single-step-clustering",
                "1",
            ],
            "out_cluster.tsv",
        ),
        "cd-hit": (["-i", path, "-o", "out", "-c", "0.65", "-n", "4"], "out.clstr"),
    }[program]
    subprocess.run([program, *command], cwd=tmp_path, check=True, capture_output=True)
    select(path, *SMALL, "--clusters", tmp_path / output, "--clusters", "identical")
    for name, column in (("folds.tsv", "fold"), ("predictions.tsv", "outer_fold")):
        assert len({(row["id"].split("_")[0], row[column]) for row in read_tsv(tmp_path / "run" / name)}) == 24


def test_fold_files_and_group_maps(saved):
    folds, names = read_folds(saved("id,fold\nNA,10\nP1,2\n007,2\n"), three_records(), Audit())
    assert (folds.tolist(), names) == ([0, 1, 0], ["2", "10"])
    with pytest.raises(InputError, match="no fold for NA"):
        read_folds(saved("007,1\nP1,2\n"), three_records(), Audit())
    with pytest.raises(InputError, match="'NaN' among numbered folds"):
        read_folds(saved("007,1\nP1,2\nNA,NaN\n"), three_records(), Audit())
    columns = ["esm_1", "H.lag1", "esm_2", "length"]
    assert column_groups(columns, "prefix", Audit()) == {
        "esm": ["esm_1", "esm_2"],
        "H": ["H.lag1"],
        "length": ["length"],
    }
    assert column_groups(columns, saved("column,group\nlength,a\nesm_1,a\n"), Audit())["a"] == ["esm_1", "length"]


@pytest.mark.parametrize(
    ("sample", "reader"),
    [
        (SHEET, labels_from),
        *((text, partial(find_scales, audit=Audit())) for text in (ACROSS, DOWN, FLAT)),
        (profile_text(SEQUENCE, *PROFILE), read_profile),
        *((text, partial(read_annotations, audit=Audit())) for text in (GAF, "P1\tGO:0000001;GO:0000002\n")),
        *(
            (text, partial(read_cluster_links, records=three_records(), audit=Audit()))
            for text in (CLSTR, "007\t007\n007\tP1\n")
        ),
        ("id,fold\nNA,1\nP1,2\n007,2\n", partial(read_folds, records=three_records(), audit=Audit())),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_damaged_files_are_read_or_refused_and_never_crash(saved, sample, reader):
    outcomes = set()
    for content in damaged(sample):
        try:
            reader(saved(content))
            outcomes.add("read")
        except InputError:
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}


def test_other_tools_files(shared):
    wild = shared / "wild"
    records = read_labelled(
        [str(wild / "ifeature_train-protein.txt")], ReadOptions(labels=str(wild / "ifeature_label.txt")), Audit()
    )
    assert (records[0].id, records[0].label) == ("P31946", "1")
    residues, profile = read_profile(wild / "ifeature_P31946.pssm")
    assert (residues, profile.scores[0, 12], profile.percentages[0, 12]) == (records[0].sequence, 10, 78)
    assert read_profile(wild / "pssmcool_P62945.fasta.pssm")[1].percentages[1, 1] == 100
    with pytest.raises(InputError, match=r"line 1: .*not the layout of psiblast"):
        read_profile(wild / "pssmgen_1AK4_16w.A.pdb.pssm")
    with pytest.raises(InputError, match="measurement"):
        Dataset.read([str(wild / "pysar_absorption.txt")], ReadOptions(label_column="peak"), FeatureOptions(), Audit())
