"""From a workspace's record of its model to the classifier itself."""

import torch

from explorer.errors import UserError
from explorer.models.classifier import Classifier
from explorer.models.loading.loader import load_named, rebuild, weights_digest
from explorer.models.network import built_in
from explorer.models.training.weight_steps import from_steps
from explorer.option_names import option
from explorer.storage.store import Store
from explorer.workspace.manifest import Backbone, ModelRecord
from explorer.workspace.trained_weights import read_layers


def load_classifier(store: Store, record: ModelRecord, live: Classifier | None) -> Classifier:
    """The base network, with the layers that were trained here, if any were."""
    backbone = record.backbone
    base = (live or _reload(store, backbone)) if backbone else built_in(record.base)
    layers = read_layers(store, record) if record.recipe else {}
    if record.variant:
        layers = from_steps(layers, base.state())
    return base.with_layers(layers) if layers else base


def _reload(store: Store, backbone: Backbone) -> Classifier:
    if backbone.copied:
        arrays = store.read_arrays(backbone.weights_file)
        state = {name: torch.tensor(array) for name, array in arrays.items()}
        network = rebuild(backbone.architecture, backbone.options, state)
    else:
        network = load_named(backbone.architecture, backbone.options).network
    if weights_digest(network) != backbone.digest:
        raise UserError(
            f"The published weights of {backbone.title} have changed since this workspace was "
            f"built; run `surf-explorer build` with {option('--model')} and {option('--retrain')}."
        )
    return Classifier(network, backbone.preprocessing, backbone.anatomy)
