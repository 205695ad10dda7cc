"""Build and train models with `Trainer`."""

from .arguments import CLASSIFICATION_ARGUMENTS, PRETRAINING_ARGUMENTS, parse_arguments
from .models.adapters import lora_config
from .models.building import build_classifier, build_pretrainer
from .models.presets import load_preset, preset_names
from .pretraining.conversion import convert_checkpoint
from .pretraining.pretraining import pretrain
from .recipes.prior_callback import SpanPriorCallback
from .runs.classification import TrainedClassifier, fit_classifier, train_classifier
from .storage.saving import save_model
from .tracking import one_tracked_run

__all__ = [
    "CLASSIFICATION_ARGUMENTS",
    "PRETRAINING_ARGUMENTS",
    "SpanPriorCallback",
    "TrainedClassifier",
    "build_classifier",
    "build_pretrainer",
    "convert_checkpoint",
    "fit_classifier",
    "load_preset",
    "lora_config",
    "one_tracked_run",
    "parse_arguments",
    "preset_names",
    "pretrain",
    "save_model",
    "train_classifier",
]
