import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import CONCEPTS, VECTORS, WIDTH, embedded, planted_source
from scipy.linalg import subspace_angles
from scipy.optimize import nnls
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import explorer
from explorer.arrays import unit_rows
from explorer.concepts.explanation import contrast, explain, unexplained_map
from explorer.concepts.projections import Pursuit
from explorer.concepts.solvers.matching_pursuit import Dictionary
from explorer.concepts.solvers.refitting import discriminant_metric, refit
from explorer.measures.bank_checks import rebuilds_head
from explorer.methods.pursuit import PURSUIT, duplicates
from explorer.methods.spec import BankSpec
from explorer.models.head import Head
from explorer.workspace.banks.examples import examples_of
from explorer.workspace.names.concept_labels import ConceptLabels

SOURCE = replace(planted_source(), options={"concepts_a_class": CONCEPTS})


def fit(source, k=CONCEPTS):
    return PURSUIT.fit(source, PURSUIT.prepare(source), k)


def scores_of(bank, group):
    return bank.scores(group.pooled(), bank.presence(group.cells()))


def with_options(**options):
    return replace(SOURCE, options={**SOURCE.options, **options})


def plain_pursuit(vectors, embedding, k, weights=1):
    chosen, code = [], np.zeros(len(vectors))
    for _ in range(k):
        gains = unit_rows(vectors) @ (embedding - code @ vectors) * weights
        gains[chosen] = -np.inf
        if gains.max() < 1e-7:
            break
        chosen.append(gains.argmax())
        code[chosen] = nnls(vectors[chosen].T, embedding)[0]
    return code


@given(st.integers(0, 10**6), st.integers(1, 12), st.booleans())
def test_the_codes_match_a_loop_over_scipys_solver(seed, k, signed):
    random = np.random.default_rng(seed)
    vectors, embeddings = (random.normal(size=(count, 16)) for count in (9, 4))
    if not signed:
        vectors, embeddings = np.abs(vectors), np.abs(embeddings)
    expected = [plain_pursuit(vectors, embedding, k) for embedding in embeddings]
    np.testing.assert_allclose(Dictionary(vectors).codes(embeddings, k), expected, atol=1e-6)


def test_pursuit_by_hand():
    dictionary = Dictionary(np.array([[1.0, 0], [0.6, 0.8], [0, -1], [0, 0]]))
    embeddings = np.array([[3.0, 2], [-1, 0], [0, 0]])
    nothing = [0, 0, 0, 0]
    np.testing.assert_allclose(dictionary.codes(embeddings, 1), [[0, 3.4, 0, 0], nothing, nothing])
    np.testing.assert_allclose(dictionary.codes(embeddings[:1] * [1, 0], 3), [[3, 0, 0, 0]])
    np.testing.assert_allclose(dictionary.codes(np.array([[2.0, 2]]), 3), [[0.5, 2.5, 0, 0]])


def test_it_recovers_the_planted_concepts_and_nearly_the_logits():
    bank = fit(with_options(centred=0))
    assert (VECTORS.reshape(-1, WIDTH) @ bank.vectors[0].T).max(axis=1).min() > 0.99
    embeddings = SOURCE.groups[2].pooled()
    presence = bank.presence(SOURCE.groups[2].cells())
    surrogate = bank.surrogate_logits(embeddings, SOURCE.readout.bias, presence)
    np.testing.assert_allclose(surrogate, SOURCE.readout.logits(embeddings), atol=0.05)


@pytest.mark.parametrize("signed", [False, True])
def test_another_head_changes_the_importances_and_no_score(signed):
    source = replace(planted_source(subspaces=signed), options=SOURCE.options)
    weight = np.random.default_rng(0).normal(size=(3, WIDTH)).astype(np.float32)
    own, other = fit(source), fit(replace(source, readout=Head(weight, np.zeros(3))))
    group = source.groups[0]
    assert scores_of(own, group).any()
    np.testing.assert_array_equal(scores_of(own, group), scores_of(other, group))
    np.testing.assert_array_equal(own.patches, other.patches)
    np.testing.assert_allclose(other.importances, weight @ own.vectors[0].T)


def test_duplicates_gather_round_the_vector_with_most_neighbours():
    angles = np.radians([0, 90, 20, 40])
    families = duplicates(np.column_stack([np.cos(angles), np.sin(angles)]), cosine=0.9)
    assert [family.tolist() for family in families] == [[0, 2, 3], [1]]


def test_a_contrast_is_one_explanation_less_the_other():
    bank, embedding = fit(SOURCE), embedded(SOURCE, SOURCE.groups[0].cells()[0])
    first, second = (explain(bank, SOURCE.readout, embedding, target) for target in (0, 2))
    both = contrast(bank, SOURCE.readout, embedding, 0, 2)
    np.testing.assert_allclose(both.contributions, first.contributions - second.contributions)
    assert both.bias == pytest.approx(0.3 - 0.1)
    assert both.model_logit == pytest.approx(embedding.logits[0] - embedding.logits[2])


def test_every_k_shares_one_stored_bank_and_its_names(tiny):
    ConceptLabels(tiny, BankSpec(PURSUIT, 5), 0).rename(3, "wheel")
    embeddings = tiny.embeddings.pooled(held_out := tiny.images.held_out)
    for k in (1, 9):
        spec = BankSpec(PURSUIT, k)
        assert tiny.banks.plan(spec) == []
        scores = tiny.banks.get(spec).scores(embeddings, tiny.banks.presence(spec, held_out))
        assert np.count_nonzero(scores, axis=2).max() == k
        assert ConceptLabels(tiny, spec, 2).names() == {3: "wheel"}


def test_an_export_scores_the_same_when_it_is_imported(tiny, run, tmp_path):
    run("export", tiny, "--method", "pursuit", "--k", 3, "--out", tmp_path / "p.npz")
    arrays = np.load(tmp_path / "p.npz")
    assert (arrays["projection"], arrays["active"]) == ("pursuit", 3)
    vectors = arrays["concept_vectors"].astype(float)
    lift = np.vstack([np.eye(vectors.shape[1]), *arrays.get("metric", [])]).T
    offset = arrays.get("offset", 0 * vectors[0])
    weights = arrays["presence"][0].clip(max=1) * (arrays["presence"][0] >= 0.5)
    code = plain_pursuit(vectors @ lift, (arrays["embeddings"][0] - offset) @ lift, 3, weights)
    expected = arrays["importances"] @ code + arrays["head_weight"] @ offset + arrays["head_bias"]
    np.testing.assert_allclose(arrays["surrogate_logits"][0], expected, atol=1e-4)
    run("import", tiny, tmp_path / "p.npz", "--name", "again")
    specs = BankSpec(PURSUIT, 3), BankSpec(tiny.method("again"))
    np.testing.assert_allclose(*(tiny.scores.by_image(spec)["mae"] for spec in specs), atol=1e-5)
    given = ("embeddings", "head_weight", "head_bias", "concept_vectors", "importances")
    found = explorer.surf_score(
        *(arrays[key] for key in given),
        projection="pursuit",
        **{key: arrays[key] for key in ("active", "input_mean", "metric", "presence")},
    )
    gaps = np.abs(arrays["model_logits"] - arrays["surrogate_logits"])
    assert found["mae"].mean == pytest.approx(gaps.mean(), abs=1e-5)


def test_it_passes_over_a_loose_likeness_and_favours_what_is_more_present():
    pursuit, embedding = Pursuit(Dictionary(np.eye(3)), 1, np.ones(3)), np.array([[9.0, 3, 2]])

    def chosen(*presence):
        return pursuit.codes(embedding, np.array([presence])).dense(3)[0].round(6).tolist()

    assert chosen(0.5, 1, 4) == [9, 0, 0]
    assert chosen(0.49, 1, 1) == [0, 3, 0]
    assert chosen(0.49, 0.6, 1) == [0, 0, 2]
    assert chosen(0, 0, 0) == [0, 0, 0]
    with pytest.raises(ValueError, match="present"):
        pursuit.codes(embedding)


def test_no_bar_of_a_held_out_photo_is_a_loose_likeness(tiny):
    spec = BankSpec(PURSUIT, 12)
    for image in tiny.images.held_out[::4].tolist():
        embedding = tiny.embeddings.of_image(image)
        card = explain(tiny.banks.get(spec), tiny.head, embedding, 0)
        assert card.typical
        assert examples_of(tiny).with_presence(spec, card, embedding.cells).presence.min() > 0.499


def test_a_copy_of_an_example_is_no_example():
    first, *others = SOURCE.groups
    grids = np.concatenate([first.grids, first.grids * 1.001])
    doubled = replace(first, images=np.arange(24), grids=grids)
    images = fit(replace(SOURCE, groups=[doubled, *others])).patches[..., 0]
    assert ((images >= 0) & (images < 12)).any()
    assert not ((images >= 12) & (images < 24)).any()


def test_a_metric_changes_which_concept_is_chosen():
    vectors, embedding = np.eye(2), np.array([[2.0, 1]])
    np.testing.assert_allclose(Dictionary(vectors).codes(embedding, 1), [[2, 0]])
    np.testing.assert_allclose(
        Dictionary(vectors, np.array([[0.0, 3]])).codes(embedding, 1), [[0, 1]]
    )


def test_refitting_finds_the_concepts_of_the_rows_and_holding_keeps_it_near_its_start():
    random = np.random.default_rng(0)
    true = unit_rows(random.normal(size=(6, 30)))
    rows = (random.random((400, 6)) * (random.random((400, 6)) < 0.3)) @ true
    start = unit_rows(true + 0.12 * random.normal(size=true.shape))
    free, held = (refit(start, rows, 3, hold) for hold in (0, 100))
    assert np.vecdot(free, true).min() > 0.98 > np.vecdot(start, true).max()
    assert np.vecdot(held, start).min() > 0.999


def test_the_discriminants_span_what_scikit_learns_do():
    random, labels = np.random.default_rng(0), np.arange(3).repeat(200)
    rows = random.normal(size=(600, 6)) @ random.normal(size=(6, 6)) + 2 * np.eye(6)[labels]
    centred = rows - rows.mean(axis=0)
    ours = discriminant_metric(rows, labels)
    theirs = (
        LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.5).fit(rows, labels).scalings_[:, :2]
    )
    assert subspace_angles(ours[:2].T, theirs).max() < 0.15  # it shrinks after standardising
    assert ((centred @ ours[2:].T).argmax(axis=1) == labels).mean() > 0.7
    assert np.square(centred).sum() == pytest.approx(
        0.3 * np.square(centred @ ours.T).sum(), rel=1e-3
    )


@pytest.mark.parametrize("centred", [0, 1])
def test_neither_fit_reads_the_weights_and_each_finds_its_patches(centred):
    source = with_options(centred=centred)
    own, other = fit(source), fit(replace(source, readout=Head(-source.readout.weight, np.ones(3))))
    np.testing.assert_array_equal(*(scores_of(each, source.groups[1]) for each in (own, other)))
    assert own.is_centred == centred
    assert not rebuilds_head(own, source.readout)
    (leading,) = own.leading_concepts(1, 1)
    assert {patch.image // 100 for patch in own.patches_of(1, leading)} == {1}


def test_the_plain_fit_is_kept_only_where_it_clearly_wins_on_enough_validation_images():
    rows = np.concatenate([group.pooled() for group in planted_source((40, 40, 40)).groups])

    def is_centred(validation, bias=SOURCE.readout.bias):
        head = Head(SOURCE.readout.weight / 4, bias)
        return fit(replace(SOURCE, readout=head, validation=lambda: validation)).is_centred

    assert not is_centred(rows)
    assert is_centred(rows[::2])
    assert is_centred(rows, bias=np.array([2.5, 0, 0]))  # its bars alone would not give the answer
    assert fit(SOURCE).is_centred


def test_the_unexplained_map_averages_to_what_the_card_leaves_out():
    bank, embedding = fit(SOURCE, k=1), embedded(SOURCE, SOURCE.groups[0].cells()[0])
    explanation = explain(bank, SOURCE.readout, embedding, 0)
    rest = unexplained_map(explanation, embedding.cells, SOURCE.readout.weight[0])
    assert abs(gap := explanation.model_logit - explanation.surrogate_logit) > 1
    assert rest.mean() == pytest.approx(gap, abs=1e-4)


def test_memory_grows_in_line_with_the_dictionary():
    vectors = unit_rows(np.random.default_rng(0).normal(size=(8000, 16))).astype(np.float32)
    tracemalloc.start()
    duplicates(vectors, 0.99)
    Dictionary(vectors).pursue(vectors[:1000], 5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(vectors) ** 2


def test_the_dictionary_is_the_same_on_any_number_of_threads(monkeypatch):
    found = []
    for threads in "13":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        found.append(PURSUIT.prepare(SOURCE))
    np.testing.assert_equal(*found)


def test_preparing_reads_a_class_once_to_factorise_and_once_for_examples(monkeypatch):
    kind, reads = type(SOURCE.groups[0]), []
    cells = kind.cells
    monkeypatch.setattr(kind, "cells", lambda group: reads.append(group.target) or cells(group))
    PURSUIT.prepare(SOURCE)
    assert sorted(reads) == sorted(2 * [group.target for group in SOURCE.groups])
