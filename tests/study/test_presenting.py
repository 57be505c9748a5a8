import csv
import io
import zipfile

from PIL import Image

from explorer.methods.registry import ICE
from explorer.methods.spec import BankSpec
from explorer.study.presenting import Presentation
from explorer.study.slide_choice import suggested_images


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
