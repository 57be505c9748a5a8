"""Training the upper layers of a network from the frozen half's outputs."""

import numpy as np
import pytest

from explorer.models.built_in import built_in
from explorer.models.head import Head
from explorer.models.running.embedder import Embedder
from explorer.models.running.hooks import Cut
from explorer.models.training.finetune import Examples, Trainer
from explorer.models.training.recipe import TINY, Recipe

RANDOM = np.random.default_rng(0)
PIXELS = RANDOM.integers(256, size=(6, 224, 224, 3), dtype=np.uint8)
HEAD = Head(RANDOM.normal(0, 0.1, (3, 128)).astype(np.float32), np.zeros(3, np.float32))
FROM_PIXELS = Examples(rows=PIXELS.__getitem__, targets=np.arange(6) % 3)


def test_training_resumed_from_a_checkpoint_gives_the_same_weights():
    recipe = Recipe(trains="all", epochs=2, batch_size=3)
    first, second = (Trainer(built_in(TINY), HEAD, recipe, FROM_PIXELS) for _ in range(2))
    first.train_epoch()
    second.resume(first.checkpoint())
    for trainer in (first, second):
        trainer.train_epoch()
    np.testing.assert_equal(first.checkpoint(), second.checkpoint())
    assert not np.allclose(first.head().weight, HEAD.weight, atol=1e-3)


@pytest.mark.parametrize("trained", [["layer4"], ["layer3", "layer4"]])
def test_training_from_a_cut_changes_the_layers_above_it_alone(trained):
    classifier, cut = built_in(TINY), Cut(layer=trained[0])
    before = {name: t.numpy().copy() for name, t in classifier.network.state_dict().items()}
    maps = Embedder(classifier).lower_half(cut, PIXELS)
    examples = Examples(rows=maps.__getitem__, targets=FROM_PIXELS.targets, cut=cut)
    trainer = Trainer(classifier, HEAD, Recipe(trains=cut.layer, epochs=1, batch_size=3), examples)
    trainer.train_epoch()
    after = classifier.with_layers(trainer.layers()).network.state_dict()
    changed = {name for name in before if not np.array_equal(before[name], after[name])}
    assert changed == {n for n in before if n.split(".")[0] in trained and "num_batches" not in n}
    np.testing.assert_equal(
        {n: t.numpy() for n, t in classifier.network.state_dict().items()}, before
    )


def test_a_balanced_recipe_lowers_the_bias_of_large_classes():
    examples = Examples(rows=PIXELS.__getitem__, targets=np.array([0, 0, 0, 1, 2, 2]))
    trainer = Trainer(
        built_in(TINY), HEAD, Recipe(trains="head", epochs=1, balanced=True), examples
    )
    np.testing.assert_allclose(-trainer.head().bias, np.log([1.5, 0.5, 1]), atol=1e-6)
