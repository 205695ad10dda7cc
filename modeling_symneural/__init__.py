"""Text classifiers that explain themselves. Importing this package registers them with Transformers."""

from transformers import AutoConfig, AutoModel, AutoModelForPreTraining, AutoModelForSequenceClassification
from transformers.pipelines import PIPELINE_REGISTRY

from .configuration_fast_r2d2 import FastR2D2Config
from .configuration_latent_tree import LatentTreeConfig
from .configuration_symneural import SymNeuralConfig
from .modeling_fast_r2d2 import FastR2D2ForPreTraining, FastR2D2Model
from .modeling_latent_tree import LatentTreeModel
from .modeling_symneural import SymNeuralForSequenceClassification, SymNeuralModel
from .pipeline_span_explanation import SpanExplanationPipeline

__version__ = "0.1.0"
__all__ = [
    "FastR2D2Config",
    "FastR2D2ForPreTraining",
    "FastR2D2Model",
    "LatentTreeConfig",
    "LatentTreeModel",
    "SpanExplanationPipeline",
    "SymNeuralConfig",
    "SymNeuralForSequenceClassification",
    "SymNeuralModel",
]

for _config in (FastR2D2Config, LatentTreeConfig, SymNeuralConfig):
    AutoConfig.register(_config.model_type, _config, exist_ok=True)
AutoModel.register(FastR2D2Config, FastR2D2Model, exist_ok=True)
AutoModel.register(LatentTreeConfig, LatentTreeModel, exist_ok=True)
AutoModel.register(SymNeuralConfig, SymNeuralModel, exist_ok=True)
AutoModelForPreTraining.register(FastR2D2Config, FastR2D2ForPreTraining, exist_ok=True)
AutoModelForSequenceClassification.register(SymNeuralConfig, SymNeuralForSequenceClassification, exist_ok=True)
PIPELINE_REGISTRY.register_pipeline(
    "span-explanation", SpanExplanationPipeline, pt_model=AutoModelForSequenceClassification, type="text"
)
