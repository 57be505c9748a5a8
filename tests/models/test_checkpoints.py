"""Loading what training scripts save."""

import argparse
import copy
import datetime
from collections import OrderedDict, defaultdict
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
import torchvision
from torch import nn

from explorer.errors import UserError
from explorer.models.built_in import create_network
from explorer.models.loading.choice import ModelChoice, PixelChoice
from explorer.models.loading.loader import load_choice, weights_digest
from explorer.models.loading.weight_matching import rebuild

TINY = create_network("tiny", 3)
STATE, OTHER = TINY.state_dict(), create_network("tiny", 3, seed=1).state_dict()
tv = torchvision.models


def under(prefix, state=STATE):
    return {prefix + name: tensor for name, tensor in state.items()}


@pytest.fixture
def load(tmp_path):
    def load(content, architecture="tiny", key="", **pixels):
        torch.save(content, tmp_path / "last.pt")
        spec = str(tmp_path / "last.pt")
        return load_choice(
            ModelChoice(
                spec=spec, architecture=architecture, weights_key=key, pixels=PixelChoice(**pixels)
            )
        )

    return load


@torch.no_grad()
def assert_same_network(loaded, network, shape=(3, 64, 64)):
    """Both when it is loaded, and when a workspace builds it again."""
    inputs = torch.randn(2, *shape, generator=torch.Generator().manual_seed(0))
    again = rebuild(loaded.architecture, loaded.options, loaded.network.state_dict())
    expected = network.eval()(inputs)
    for found in (loaded.network, again):
        torch.testing.assert_close(found(inputs), expected, rtol=1e-5, atol=0)
    assert weights_digest(again) == weights_digest(loaded.network)


RECORDS = {
    "args": argparse.Namespace(lr=0.1, out=Path("runs")),
    "best": np.float64(0.9),
    "confusion": np.eye(2),
    "history": defaultdict(list, loss=[1.0]),
    "date": datetime.datetime(2024, 1, 1),
    "version": torch.__version__,
    "optimiser": {"state": {0: {"exp_avg": torch.ones(3)}}},
}
FILES = {
    "parallel": ({"epoch": 3, "state_dict": under("module.")}, "", ""),
    "any prefix": ({"run": {"weights": under("net.encoder._orig_mod.")}}, "", ""),
    "in a list": ([STATE, 7], "", ""),
    "records": (RECORDS | {"net": STATE}, "", ""),
    "loss buffers": (
        under("model.") | {"class_weights": torch.ones(3), "ce.weight": torch.ones(3)},
        "",
        "class_weights",
    ),
    "ema": ({"state_dict": OTHER, "state_dict_ema": STATE}, "", "EMA"),
    "ema by prefix": (under("model.", OTHER) | under("model_ema.module."), "", "EMA"),
    "not the ema": ({"model": STATE, "model_ema": OTHER}, "model", ""),
    "teacher": ({"state_dict": under("student.", OTHER) | under("teacher.")}, "teacher", ""),
    "with a decoder": (under("net.") | {"decoder.weight": torch.ones(4, 9)}, "net", ""),
}


@pytest.mark.parametrize("name", FILES)
def test_the_weights_are_found_wherever_they_are(load, name):
    content, key, said = FILES[name]
    loaded = load(content, key=key)
    assert weights_digest(loaded.network) == weights_digest(TINY)
    assert said in " ".join(loaded.notes) if said else not loaded.notes


HEADS = {
    "dropout": lambda: nn.Sequential(nn.Dropout(), nn.Linear(128, 3)),
    "no activation": lambda: nn.Sequential(nn.Linear(128, 9), nn.Linear(9, 3)),
    "mlp": lambda: nn.Sequential(nn.Linear(128, 9), nn.ReLU(), nn.Dropout(), nn.Linear(9, 3)),
    "normed": lambda: nn.Sequential(
        nn.LayerNorm(128), nn.Linear(128, 9), nn.BatchNorm1d(9), nn.ReLU(), nn.Linear(9, 3)
    ),
    "named": lambda: nn.Sequential(
        OrderedDict(hidden=nn.Linear(128, 9), relu=nn.ReLU(), answer=nn.Linear(9, 3))
    ),
}


@pytest.mark.parametrize("name", HEADS)
def test_a_head_that_the_file_cannot_describe_asks_for_the_users_code(load, name):
    network = copy.deepcopy(TINY)
    network.fc = HEADS[name]()
    with pytest.raises(UserError, match=r"(?s)def load\(\).*--model mine.py:load"):
        load(network.state_dict())


def test_a_lone_linear_head_may_lack_its_bias(load):
    network = copy.deepcopy(TINY)
    network.fc = nn.Linear(128, 3, bias=False)
    assert_same_network(load(network.state_dict()), network)


def test_a_whole_classifier_may_be_replaced_and_the_input_grey(load):
    network = tv.mobilenet_v3_small()
    network.classifier = nn.Linear(576, 3)
    network.features[0][0] = nn.Conv2d(1, 16, 3, 2, 1, bias=False)
    network.train()(torch.randn(2, 1, 64, 64))
    assert_same_network(load(network.state_dict(), "mobilenet_v3_small"), network, (1, 64, 64))


def test_a_vits_input_size_is_read_from_its_weights(load):
    network = timm.create_model("test_vit", img_size=96, num_classes=3)
    assert_same_network(load(network.state_dict(), "test_vit"), network, (3, 96, 96))


def test_a_googlenet_needs_no_aux_heads_and_keeps_transform_input(load):
    network = tv.googlenet(
        num_classes=3, aux_logits=False, transform_input=True, init_weights=False
    )
    with pytest.raises(UserError, match="transform_input"):
        load(network.state_dict(), "googlenet")
    assert_same_network(
        load(network.state_dict(), "googlenet", preprocessing="architecture"), network
    )


class Opens:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_code_in_a_file_is_never_run(load, tmp_path):
    with pytest.raises(UserError, match=r"Python objects \(.*open\), which are never loaded"):
        load({"model": STATE, "extra": Opens(tmp_path / "ran")})
    assert not (tmp_path / "ran").exists()


DEEPER = STATE | {n.replace("layer4.0", "layer4.1"): t for n, t in STATE.items() if "layer4" in n}
REFUSED = {
    "a whole module": (TINY, "", "never loaded"),
    "no tensors": ({"epoch": 3}, "", "not a state dict"),
    "another network": ({"features.0.weight": torch.ones(2, 2)}, "", "conv1.weight is missing"),
    "a temperature": (STATE | {"temperature": torch.ones(1)}, "", "temperature"),
    "an adapter": (STATE | {"fc.lora_A.weight": torch.ones(2, 128)}, "", "PEFT"),
    "another pooling": ({"model": STATE, "args": {"gp": "max"}}, "", "pooling"),
    "a deeper network": (DEEPER, "", r"layer4\.1\.conv1\.weight has no place"),
    "no head": ({n: t for n, t in STATE.items() if "fc" not in n}, "", "fc.weight is missing"),
    "a layer after it": (under("net.") | {"out.weight": torch.ones(2, 3)}, "", "mine.py:load"),
    "two networks": ({"student": STATE, "teacher": OTHER}, "", r"\(student, teacher\)"),
    "an unknown key": ({"model": STATE}, "ema", "it has model"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_weights_that_are_not_this_networks_are_refused(load, name):
    content, key, reason = REFUSED[name]
    with pytest.raises(UserError, match=reason):
        load(content, key=key)
