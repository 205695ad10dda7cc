"""The model code of symneural, which travels in every checkpoint.

Importing it registers the classes with Transformers, whether that is imported before or after. Words, planning,
decoding and explanations need only numpy, so torch and Transformers are not loaded until a class is asked for.
"""

from typing import TYPE_CHECKING, Any

from . import _with_transformers

if TYPE_CHECKING:
    from .backbones.fast_r2d2.configuration_fast_r2d2 import FastR2D2Config
    from .backbones.fast_r2d2.modeling_fast_r2d2 import FastR2D2ForPreTraining, FastR2D2Model
    from .backbones.latent_tree.configuration_latent_tree import LatentTreeConfig
    from .backbones.latent_tree.modeling_latent_tree import LatentTreeModel
    from .classifier.configuration_symneural import SymNeuralConfig
    from .classifier.modeling_symneural import SymNeuralForSequenceClassification, SymNeuralModel
    from .methods.reasons.configuration_phrase_reader import PhraseReaderConfig
    from .methods.reasons.modeling_phrase_reader import PhraseReaderModel
    from .pipeline.pipeline_span_explanation import SpanExplanationPipeline

__version__ = "0.1.0"
__all__ = [
    "FastR2D2Config",
    "FastR2D2ForPreTraining",
    "FastR2D2Model",
    "LatentTreeConfig",
    "LatentTreeModel",
    "PhraseReaderConfig",
    "PhraseReaderModel",
    "SpanExplanationPipeline",
    "SymNeuralConfig",
    "SymNeuralForSequenceClassification",
    "SymNeuralModel",
]


def __getattr__(name: str) -> Any:
    if name in __all__ and (registration := _with_transformers.register()):
        return getattr(registration, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


_with_transformers.install()
