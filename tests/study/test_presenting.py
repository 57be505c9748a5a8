import csv
import io
import zipfile

from PIL import Image

from explorer.cards.puzzles import make_puzzle
from explorer.methods.ice import ICE
from explorer.methods.spec import BankSpec
from explorer.study.slides.presentation import Presentation
from explorer.study.slides.slide_choice import suggested_images


def test_the_key_matches_the_stimuli_and_the_model(tiny):
    images = suggested_images(tiny)[1:3]
    with zipfile.ZipFile(
        io.BytesIO(Presentation(tiny, images, BankSpec(ICE)).stimuli_zip())
    ) as files:
        rows = list(csv.DictReader(files.read("key.csv").decode("utf-8-sig").splitlines()))
        for image, row in zip(images, rows, strict=True):
            predicted = tiny.images.classes[tiny.predictions.classes[image]]
            assert row[row["answer"].lower().replace(" ", "_")] == predicted
            assert row["image"] == tiny.images.names[image]
            assert Image.open(files.open(f"{row['stimulus']}-cards.png")).width == 2100


def test_a_deck_reads_only_the_classes_that_it_shows(tiny):
    spec = BankSpec(ICE, 10)
    presentation = Presentation(tiny, suggested_images(tiny)[:1], spec)
    html = presentation.html()
    fitted = [target for target in range(6) if tiny.banks.has(spec, [target])]
    assert fitted == presentation.classes
    assert len(fitted) <= 3
    assert " rather than " in html


def test_the_default_deck_has_no_face_no_repeat_and_answers_on_both_cards(caltech):
    images, predictions = suggested_images(caltech)[1:], caltech.predictions
    puzzles = [make_puzzle(caltech, image) for image in images]
    assert [p.candidates.index(predictions.classes[p.image]) for p in puzzles] == [0, 0, 1, 1]
    assert predictions.wrong[images].tolist() == [True, False, True, False]
    shown = [caltech.images.classes[target] for puzzle in puzzles for target in puzzle.candidates]
    assert len(set(shown)) == 8
    assert not {"Faces", "Faces_easy"} & set(shown)
