"""The kinds of network. A new one is a subclass of `BaseNetwork` and a line in MODELS."""

import pkgutil

from qru.errors import require_choice
from qru.models.base import BaseNetwork

MODELS = {
    "qru": "qru.network:Network",
    "knn": "qru.models.knn:NearestExample",
    "fcnn": "qru.models.fcnn:FusionNetwork",
    "recurrent-attention": "qru.models.recurrent_attention:RecurrentAttention",
    "question-type": "qru.models.question_type:TypeClassifier",
    "captioner": "qru.models.captioner:Captioner",
}


def network_class(model: str) -> type[BaseNetwork]:
    require_choice("kind of model", model, MODELS)
    return pkgutil.resolve_name(MODELS[model])
