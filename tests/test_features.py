import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from gpu_mdsfs import PSSM, RCTD, Autocorrelation, Composition, Correlation, GeneOntology, Kmer, Order, Position, PseAAC
from gpu_mdsfs.features.alphabets import parse_alphabet
from gpu_mdsfs.residues import LETTERS
from tests import oracles
from tests.samples import profile_text, random_profile, random_sequence, write_profiles

sequences = st.text(LETTERS + "XBZJUO", min_size=1, max_size=60).filter(lambda text: set(text) - set("XBZJ"))
alphabets = st.sampled_from(["full", "murphy4", "BROC820101:8"])


def features(family, sequence):
    values = family.fit_transform(["MKV", sequence])
    assert values.shape[1] == len(set(family.get_feature_names_out()))
    return values[1]


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-9, atol=1e-10)


@given(sequences, st.integers(1, 23))
@example("W", 20)
def test_autocorrelation(sequence, lags):
    family = Autocorrelation("paper30,KARS160101,AVBF000101,HOPT810101", lags)
    actual = features(family, sequence)
    values = [
        oracles.values_of(sequence, dict(zip(LETTERS, scale.values, strict=True))) for scale in family.recipe_.scales
    ]
    assert_close(actual, np.ravel([oracles.autocorrelation(each, lags) for each in values]))


def test_a_sequence_that_is_constant_on_a_scale_gives_exact_zeros():
    assert not Autocorrelation("aaindex").fit_transform(["LLLLLLLXLLLLLL"]).any()
    assert not Autocorrelation("H").fit_transform(["STTSSTSTTTS"]).any()


@given(sequences)
def test_composition(sequence):
    expected = [*oracles.shares(oracles.letters_of(sequence, LETTERS), 20), np.log(len(sequence))]
    assert_close(features(Composition(), sequence), expected)


@given(sequences, alphabets)
@example("A", "full")
@example("AAAA", "murphy4")
def test_the_families_of_the_2022_paper(sequence, name):
    alphabet = parse_alphabet(name)
    letters, size = oracles.letters_of(sequence, alphabet), len(alphabet)
    assert_close(features(Kmer(3, alphabet=name), sequence), oracles.kmer(letters, size, 3))
    assert_close(features(RCTD(alphabet=name), sequence), oracles.rctd(letters, size))
    assert_close(features(Position(alphabet=name), sequence), oracles.position(letters, size))

    pseaac, correlation, order = (family(alphabet=name).fit() for family in (PseAAC, Correlation, Order))
    scales = [oracles.letter_values(scale.values, alphabet) for scale in pseaac.recipe_.families[0].scales]
    assert_close(features(pseaac, sequence), oracles.pseaac(letters, size, scales, 10))
    assert_close(features(correlation, sequence), oracles.correlation(letters, scales[0], 10))
    assert_close(
        features(order, sequence), oracles.order(letters, alphabet, [*order.recipe_.families[0].distances.values()], 10)
    )


def test_sizes_are_the_papers():
    families = Kmer(), RCTD(), PseAAC(kind="1"), PseAAC(kind="2"), Correlation(), Order(), Position()
    assert [len(family.fit().get_feature_names_out()) for family in families] == [420, 310, 30, 40, 30, 80, 20]


def test_published_distances_keep_their_direction():
    coupling = Order(lags=1).fit_transform(["AC", "CA"])[:, :2]
    assert_close(coupling, np.square([[195, 0.112], [195, 0.114]]))


def test_the_toolboxs_worked_example(shared):
    letters = ["N", "E", "V", "AIMPY", "RDQGHKST", "C", "W", "LF"]
    assert sorted(parse_alphabet("BROC820101:8")) == sorted(letters)
    sequence, alphabet = "".join((shared / "reference/P0C6L1.fasta").read_text().split()[1:]), ",".join(letters)
    values = features(RCTD(alphabet=alphabet), sequence)
    np.testing.assert_allclose(
        values[:8], [0.024316, 0.118541, 0.066869, 0.197568, 0.528875, 0, 0.009119, 0.054711], atol=1e-6
    )
    np.testing.assert_allclose(values[36:41], [0.085106, 0.306991, 0.319149, 0.595745, 0.933131], atol=1e-6)
    expected = [1.4282, 0.9606, 1.4579, 0.9945, 1.4145, 0, 2.7290, 0.7175]
    np.testing.assert_allclose(features(Position(alphabet=alphabet), sequence), expected, atol=1e-4)


@pytest.fixture
def profiled(tmp_path):
    sequence = "MKXVLAAGWCDEFHIKLMNPQ"
    scores, percentages = random_profile(np.random.default_rng(0), sequence)
    percentages[2] = 0
    (tmp_path / "a.pssm").write_text(profile_text(sequence, scores, percentages))
    return {"a": sequence}, scores, percentages


@pytest.mark.parametrize("squash", ["raw", "logistic"])
def test_pssm(tmp_path, profiled, squash):
    records, scores, _ = profiled
    scores = scores if squash == "raw" else 1 / (1 + np.exp(-scores))
    columns = [[None if k == 2 else value for k, value in enumerate(column)] for column in scores.T]
    known = np.array([[value or 0 for value in column] for column in columns])
    covariances = [np.array(oracles.autocorrelation(column, 3)) * 21 / [20, 19, 18] for column in columns]
    expected = np.r_[known.sum(axis=1) / 20, (known[:, :-1] @ known[:, 1:].T).ravel() / 20, np.ravel(covariances)]
    assert_close(PSSM(str(tmp_path), 3, squash).fit_transform(records)[0], expected)


def test_autocorrelation_over_profiles(tmp_path, profiled):
    records, scores, percentages = profiled
    consensus, mean = (Autocorrelation("H", 5, how, str(tmp_path)).fit() for how in ("consensus", "mean"))
    scale = np.array(mean.recipe_.scales[0].values)
    own = oracles.values_of(records["a"], dict(zip(LETTERS, range(20), strict=True)))
    best = [k if k is not None and row[k] == row.max() else row.argmax() for k, row in zip(own, scores, strict=True)]
    assert_close(consensus.transform(records)[0], oracles.autocorrelation(list(scale[best]), 5))
    means = [
        row @ scale / row.sum() if row.any() else None if k is None else scale[k]
        for k, row in zip(own, percentages, strict=True)
    ]
    assert_close(mean.transform(records)[0], oracles.autocorrelation(means, 5))


def test_go_columns_are_the_terms_seen_in_fit(tmp_path):
    (tmp_path / "go.tsv").write_text("a\tGO:0000002;GO:0000001\nb\tGO:0000003;GO:0000001\n")
    family = GeneOntology(str(tmp_path / "go.tsv")).fit({"a": "MK"})
    assert list(family.get_feature_names_out()) == ["GO:0000001", "GO:0000002"]
    assert family.transform({"b": "MK", "c": "MK"}).tolist() == [[1, 0], [0, 0]]


@pytest.mark.parametrize("profile", ["none", "consensus", "mean"])
def test_a_protein_as_long_as_titin_works_in_every_family(cli, tmp_path, profile):
    rows = [("titin", "x", random_sequence(np.random.default_rng(0), 35_000)), ("tiny", "y", "W")]
    (tmp_path / "in.fa").write_text("".join(f">{name}\n{sequence}\n" for name, _, sequence in rows))
    (tmp_path / "go.tsv").write_text("titin\tGO:0000001\n")
    families = "autocorrelation,composition,kmer,pseaac,correlation,rctd,order,position,go,pssm"
    extra = "--pssm", write_profiles(tmp_path / "pssm", rows), "--go", tmp_path / "go.tsv", "--profile", profile
    cli("features", tmp_path / "in.fa", "--features", families, *extra, "--out", tmp_path / "x.npz")
    with np.load(tmp_path / "x.npz") as saved:
        assert saved["X"].shape == (2, len(saved["columns"])) == (2, 2172)
        assert np.isfinite(saved["X"]).all()
        assert_close(saved["X"][0, 600 + 20], np.log(35_000))
