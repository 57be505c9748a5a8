"""Settings, the choice of items, and freezing."""

import re
from collections import Counter
from dataclasses import replace

import pytest

from explorer.errors import UserError
from explorer.methods.ice import ICE
from explorer.methods.spec import BankSpec
from explorer.study.arms import parse_arms, shows_totals
from explorer.study.config import LEARN_FIRST, Config, read_config
from explorer.study.design.freezing import create_study
from explorer.study.design.selection import pick_items
from explorer.study.serving.journey import arm_for, screens_for
from explorer.study.study import Study, stimulus_path
from explorer.workspace.building.shipping import SHIPPED
from explorer.workspace.names.concept_labels import ConceptLabels
from explorer.workspace.workspace import Workspace


@pytest.fixture(scope="module")
def predictions():
    return Workspace(SHIPPED.root).predictions


def test_the_template_reads_back_however_it_is_saved(tmp_path):
    config = Config(title='Qu\'a "dit" le modèle ?', consent="One.\n\nTwo.", test_trials=6)
    path = tmp_path / "study.toml"
    path.write_text(
        config.as_toml().replace("test_trials", "Test-Trials"), "utf-8-sig", None, "\r\n"
    )
    assert read_config(path) == config


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("test_trails = 4", "the nearest is 'test_trials'"),
        ("candidates = 3", "choose 2 or 4"),
        ('test_trials = "12"', "give a whole number"),
        ("test_trials = 100000", "from 2 to 200"),
        ("title = Hello", "not valid TOML"),
        ('completion_url = "javascript:alert(1)"', "https://"),
    ],
)
def test_bad_settings_are_named(tmp_path, text, message):
    (tmp_path / "study.toml").write_text(text)
    with pytest.raises(UserError, match=message):
        read_config(tmp_path / "study.toml")


def test_arms_are_parsed_or_refused():
    assert [arm.name for arm in parse_arms([" CRAFT", "ice:10", "none"])] == [
        *("craft:5", "ice:10", "none")
    ]
    for arms in (["craft:5", "craft"], ["none:3"], ["ice:x"], ["ice:0"], ["lime"], []):
        with pytest.raises(UserError):
            parse_arms(arms)


@pytest.mark.parametrize("candidates", [2, 4])
def test_items_are_half_mistakes_with_the_answers_position_balanced(predictions, candidates):
    picks, warnings = pick_items(predictions, Config(candidates=candidates))
    images = predictions.images
    assert warnings == []
    assert Counter(pick.phase for pick in picks) == {"test": 12, "practice": 3, "attention": 2}
    assert len({pick.image for pick in picks}) == 17
    assert {images.roles[pick.image] for pick in picks} <= {"evaluation", "test"}
    test = [pick for pick in picks if pick.phase == "test"]
    assert sum(pick.answer != images.labels[pick.image] for pick in test) == 6
    positions = Counter(pick.candidates.index(pick.answer) for pick in test)
    assert positions == dict.fromkeys(range(candidates), 12 // candidates)
    for pick in test:
        assert pick.answer == predictions.classes[pick.image]
        assert images.labels[pick.image] in pick.candidates
        assert len(set(pick.candidates)) == candidates


def test_learning_first_tests_the_pairs_that_were_practised(predictions):
    picks, _ = pick_items(predictions, Config(protocol=LEARN_FIRST, practice_trials=6))
    practised, tested = (
        {frozenset(pick.candidates) for pick in picks if pick.phase == phase}
        for phase in ("practice", "test")
    )
    assert practised == tested
    assert len(tested) == 3


def test_too_few_mistakes_give_a_warning(predictions):
    flawless = replace(predictions, classes=predictions.images.labels)
    assert "0 of the 12 test trials are mistakes" in pick_items(flawless, Config())[1][0]


def test_each_block_holds_every_arm_and_each_participant_has_their_own_order(study):
    arms = [arm_for(study, number) for number in range(30)]
    assert all(len(set(arms[start : start + 3])) == 3 for start in range(0, 30, 3))
    orders = {tuple(screens_for(study, number, "none")) for number in range(10)}
    assert len(orders) == 10
    assert len({tuple(sorted(order)) for order in orders}) == 1


def test_a_study_is_frozen_and_never_overwritten(tiny, tmp_path):
    config = Config(arms=("ice:5", "none"), protocol=LEARN_FIRST, practice_trials=1)
    config = replace(config, test_trials=2, attention_checks=0)
    ConceptLabels(tiny, BankSpec(ICE, 5), 0).rename(0, "giveaway")
    study = create_study(tiny, tmp_path / "study", config)
    stimuli = Study.open(study.folder).stimuli()
    assert {item.phase for item in study.items if item.cards} == {"practice"}
    assert not re.search("giveaway|image_0|href|ICE, K", "".join(stimuli.values()))
    with pytest.raises(UserError, match="never overwritten"):
        create_study(tiny, study.folder, config)
    stimulus_path(study.folder, study.items[0].photo).write_text("changed")
    with pytest.raises(UserError, match="has been changed"):
        study.stimuli()


def classes_of(predictions, picks):
    return {predictions.images.classes[target] for pick in picks for target in pick.candidates}


def test_faces_and_excluded_classes_are_neither_shown_nor_offered(predictions):
    usual = classes_of(predictions, pick_items(predictions, Config(test_trials=40))[0])
    assert not usual & {"Faces", "Faces_easy"}
    config = Config(candidates=4, exclude_classes=tuple(sorted(usual)[:5]))
    assert not classes_of(predictions, pick_items(predictions, config)[0]) & {
        *config.exclude_classes
    }


def test_a_swap_replaces_one_item_with_one_of_its_kind_and_at_most_its_twin(predictions):
    before, _ = pick_items(predictions, Config())
    after, _ = pick_items(
        predictions, Config(swap_images=(predictions.images.names[before[0].image],))
    )
    old, new = (
        list({p.image for p in a} - {p.image for p in b})
        for a, b in [(before, after), (after, before)]
    )
    assert before[0].image in old
    assert sorted(predictions.wrong[new]) == sorted(predictions.wrong[old])
    assert len(set(predictions.wrong[old])) == len(old)


def test_more_allowed_failures_than_checks_is_an_error():
    with pytest.raises(UserError, match="allow fewer"):
        Config(allowed_failures=5, attention_checks=2).check_for_new_study()


def test_arms_hide_totals_or_numbers_and_a_contrast_gives_no_answer_away(tiny, tmp_path):
    arms = ("ice:5", "ice:5+no-totals", "ice:5+no-numbers", "pursuit:5+contrast")
    config = Config(arms=arms, practice_trials=0, test_trials=2, attention_checks=0)
    study = create_study(tiny, tmp_path / "study", config)
    plain, no_totals, no_numbers, contrast = (
        re.sub(r"<[^>]*>", " ", study.stimuli()[study.items[0].cards[arm]]) for arm in arms
    )
    assert (plain.count("Total"), no_totals.count("Total")) == (2, 0)
    assert re.search(r"\d\.\d\d", no_totals)
    assert not re.search(r"\d\.\d", no_numbers)
    assert " against " in contrast
    assert not re.search("Why|margin|Unexplained", contrast)


def test_four_candidates_are_taught_the_same_mistakes_as_two(predictions):
    def mistakes(candidates):
        picks, _ = pick_items(
            predictions,
            Config(protocol="learn-then-predict", candidates=candidates, practice_trials=6),
        )
        return sum(
            p.answer != predictions.images.labels[p.image] for p in picks if p.phase == "test"
        )

    assert mistakes(4) == mistakes(2) >= 4


def test_a_swapped_mistake_keeps_a_twin(predictions):
    labels, names = predictions.images.labels, predictions.images.names
    for pick in (each for each in pick_items(predictions, Config())[0] if each.phase == "test"):
        picks, _ = pick_items(predictions, Config(swap_images=(names[pick.image],)))
        kinds = {True: Counter(), False: Counter()}
        for each in (each for each in picks if each.phase == "test"):
            kinds[bool(each.answer == labels[each.image])][
                labels[each.image], frozenset(each.candidates)
            ] += 1
        assert kinds[True] == kinds[False]


def test_a_study_that_names_no_arms_shows_no_totals():
    (explained,) = [arm for arm in parse_arms(Config().arms) if arm.spec]
    assert not shows_totals(explained.options)
