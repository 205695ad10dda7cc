"""Register the classes with Transformers, so that no `trust_remote_code` is needed where the package is installed."""

from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForPreTraining,
    AutoModelForSequenceClassification,
    AutoTokenizer,
)
from transformers.pipelines import PIPELINE_REGISTRY

from .backbones.fast_r2d2.configuration_fast_r2d2 import FastR2D2Config
from .backbones.fast_r2d2.modeling_fast_r2d2 import FastR2D2ForPreTraining, FastR2D2Model
from .backbones.latent_tree.configuration_latent_tree import LatentTreeConfig
from .backbones.latent_tree.modeling_latent_tree import LatentTreeModel
from .classifier.configuration_symneural import SymNeuralConfig
from .classifier.modeling_symneural import SymNeuralForSequenceClassification, SymNeuralModel
from .classifier.tokenization_symneural import SymNeuralTokenizer
from .methods.reasons.configuration_phrase_reader import PhraseReaderConfig
from .methods.reasons.modeling_phrase_reader import PhraseReaderModel
from .pipeline.pipeline_span_explanation import TASK, SpanExplanationPipeline

for _config in (PhraseReaderConfig, FastR2D2Config, LatentTreeConfig, SymNeuralConfig):
    AutoConfig.register(_config.model_type, _config, exist_ok=True)
AutoModel.register(PhraseReaderConfig, PhraseReaderModel, exist_ok=True)
AutoModel.register(FastR2D2Config, FastR2D2Model, exist_ok=True)
AutoModel.register(LatentTreeConfig, LatentTreeModel, exist_ok=True)
AutoModel.register(SymNeuralConfig, SymNeuralModel, exist_ok=True)
AutoModelForPreTraining.register(FastR2D2Config, FastR2D2ForPreTraining, exist_ok=True)
AutoModelForSequenceClassification.register(SymNeuralConfig, SymNeuralForSequenceClassification, exist_ok=True)
AutoTokenizer.register(SymNeuralConfig, tokenizer_class=SymNeuralTokenizer, exist_ok=True)
PIPELINE_REGISTRY.register_pipeline(
    TASK, SpanExplanationPipeline, pt_model=AutoModelForSequenceClassification, type="text"
)
del SpanExplanationPipeline._registered_impl  # or saving the pipeline would copy its file unflattened
