from functools import partial

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from torch.nn.functional import interpolate, max_pool2d

from explorer.data.datasets.caltech101 import HELICOPTER
from explorer.data.decoding.framing import crops_of
from explorer.models.built_in import create_network
from explorer.models.classifier import Classifier, normalise
from explorer.models.inspection.anatomy import RESNET
from explorer.models.preprocessing import BUILT_IN
from explorer.models.running.embedder import Embedder
from explorer.models.running.hooks import Cut
from explorer.models.running.layer_masking import embed_segments
from explorer.models.training.recipe import RESNET50, TINY
from explorer.models.training.weight_steps import from_steps
from explorer.workspace.trained_weights import weights_name

CPU = torch.device("cpu")
PIXELS = np.random.default_rng(0).integers(256, size=(6, 224, 224, 3), dtype=np.uint8)


def embedder_of(network):
    return Embedder(Classifier(network, BUILT_IN, RESNET))


def network_with_statistics():
    network = create_network(TINY, 3)
    network.train()(normalise(PIXELS, CPU))
    return network.eval()


@torch.no_grad()
def test_the_fast_embedder_matches_the_plain_network_and_leaves_it_alone():
    network = network_with_statistics()
    embedder = embedder_of(network)
    expected = network.forward_features(normalise(PIXELS, CPU)).permute(0, 2, 3, 1)
    np.testing.assert_allclose(embedder.embed(PIXELS)["cells"], expected, atol=1e-4, rtol=1e-3)
    cut = Cut(layer="layer4")
    resumed = embedder.upper_half(cut, embedder.lower_half(cut, PIXELS))["cells"]
    np.testing.assert_allclose(resumed, expected, atol=5e-3)
    assert isinstance(network.bn1, torch.nn.BatchNorm2d)

    crop = interpolate(normalise(PIXELS[:1, 20:84, 100:164], CPU), size=224, mode="bilinear")
    pooled = network.forward_features(crop).mean(dim=(2, 3))
    np.testing.assert_allclose(
        embedder.pieces(crops_of(PIXELS[0], [(100, 20, 64)])), pooled, atol=1e-4
    )


def test_one_thread_embeds_exactly_as_two_do(request):
    """NMF would turn a difference in the last digit into other concepts."""
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    embedder, results = embedder_of(network_with_statistics()), []
    for threads in (1, 2):
        torch.set_num_threads(threads)
        crops = embedder.pieces(crops_of(PIXELS[0], [(left, 20, 64) for left in range(6)]))
        results.append(embedder.embed(PIXELS) | {"crops": crops})
    np.testing.assert_equal(*results)


@torch.no_grad()
def test_the_stored_logits_are_timms_own_on_the_real_photo(caltech):
    weights = caltech.store.read_arrays(weights_name(caltech.manifest.model.key))
    reference = timm.create_model(RESNET50, pretrained=True, num_classes=101).eval()
    head = {name: weights.pop(name) for name in ("fc.weight", "fc.bias")}
    weights = head | from_steps(weights, {n: t.numpy() for n, t in reference.state_dict().items()})
    reference.load_state_dict({name: torch.tensor(a) for name, a in weights.items()}, strict=False)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(reference))
    expected = reference(
        transform(Image.open(caltech.photos.root / HELICOPTER).convert("RGB"))[None]
    )
    image = caltech.images.index[HELICOPTER]
    shipped = caltech.predictions.held_out_logits[caltech.images.held_out.tolist().index(image)]
    embedded = caltech.head.logits(caltech.embeddings.of_image(image).pooled)
    np.testing.assert_allclose([shipped, embedded], expected.expand(2, -1), atol=2e-3)


def masked_forward(network, pixels, mask):
    """Layer masking as published: a full pass, with the mask carried through every layer."""

    def through(layer, x, mask):
        if isinstance(layer, torch.nn.Conv2d | torch.nn.MaxPool2d):
            mask = max_pool2d(mask, layer.kernel_size, layer.stride, layer.padding)
        return layer(x) * mask, mask

    def chain(layers, x, mask):
        for layer in layers:
            x, mask = through(layer, x, mask)
        return x, mask

    stem = (network.conv1, network.bn1, network.act1, network.maxpool)
    x, mask = chain(stem, normalise(pixels[None], CPU), torch.tensor(mask).float()[None, None])
    for b in (*network.layer1, *network.layer2, *network.layer3, *network.layer4):
        layers = (b.conv1, b.bn1, b.act1, b.conv2, b.bn2)
        layers += (b.act2, b.conv3, b.bn3) if hasattr(b, "conv3") else ()
        (branch, wide), (shortcut, narrow) = (
            chain(layers, x, mask),
            chain(b.downsample or (), x, mask),
        )
        mask = wide * narrow
        x = (branch + shortcut).relu() * mask
    return x.mean(dim=(2, 3))[0]


@pytest.mark.parametrize("base", [TINY, "resnet18.a1_in1k", RESNET50])
@torch.no_grad()
def test_sparse_layer_masking_equals_one_masked_pass_a_segment(base, request):
    if base != TINY:
        request.getfixturevalue("photos")
    network = network_with_statistics() if base == TINY else create_network(base, 3)
    masks = np.zeros((3, 224, 224), dtype=bool)
    masks[0, :100, 50:], masks[1, 100:, :130], masks[2, 12:18, 12:18] = True, True, True
    embeddings = embed_segments(embedder_of(network), PIXELS[0], masks)
    for embedding, mask in zip(embeddings, masks, strict=True):
        np.testing.assert_allclose(embedding, masked_forward(network, PIXELS[0], mask), atol=1e-4)
    assert embeddings.any(axis=1).tolist() == [True, True, False]


@torch.no_grad()
def test_fast_embeddings_of_real_photos_stay_within_the_stated_tolerances(caltech):
    network, runner = caltech.model.classifier().network, caltech.model.runner()
    views = caltech.photos.pixels(caltech.images.held_out[::300])
    expected = network.forward_features(normalise(views, CPU).contiguous()).mean(dim=(2, 3)).numpy()
    for found in (runner.embed(views)["pooled"], runner.pieces(views)):
        gaps = np.linalg.norm(found - expected, axis=1) / np.linalg.norm(expected, axis=1)
        assert gaps.max() < 1e-4
