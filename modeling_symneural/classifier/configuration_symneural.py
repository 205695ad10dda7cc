"""Configuration of the Symbolic-Neural classifier."""

import math
from typing import Any

from ..backbones.configuration_backbone import BackboneConfig
from ..backbones.fast_r2d2.configuration_fast_r2d2 import FastR2D2Config
from ..backbones.latent_tree.configuration_latent_tree import LatentTreeConfig
from ..hub.checkpoint_base import PortableConfig
from ..hub.old_formats import OLD_OBJECTIVES, migrate_classifier
from ..label_trees.decoding import thresholds_by_label
from ..methods.method_table import method_of
from ..methods.reasons.configuration_phrase_reader import PhraseReaderConfig
from ..methods.reasons.phrase_rules import rules_of
from ..text.unread import Unread
from .label_settings import LabelSettings
from .tokenization_symneural import SymNeuralTokenizer

BACKBONE_CONFIGS = {config.model_type: config for config in (PhraseReaderConfig, FastR2D2Config, LatentTreeConfig)}
HEADS = ("yield", "root", "mil", "mimll")


class SymNeuralConfig(LabelSettings, PortableConfig):
    """The classifier of Hu, Kong and Tu (2023), on any tree backbone.

    Args:
        backbone_config: The backbone's config, or its dict.
        head: "yield" is the paper's. The others are its baselines: "root" classifies the root's state, and "mil" and
            "mimll" attend to the nodes. The settings from `objective` to `word_prior`, and `decoding`, are the yield's.
        sentence_pairs: Classify pairs of texts from their two roots. It needs the head "root".
        pair_hidden_size: Width of the layer that reads a pair's features.
        separator_token_id: The token that the tokenizer puts after each text of a pair.
        top_down_layers: Layers of the top-down encoder; 0 leaves it out.
        objective: "reasons" adds up phrases that are read alone; see `methods.reasons`. The paper's losses are
            "paper" (Eq. 5), "full_permutation" (Eq. 8 and 9) and "grouped" (Eq. 8 over groups of gold labels); the
            settings from `label_group_size` to `word_prior` are theirs.
        label_group_size: Labels in such a group. The loss is exact for rows with no more than this.
        exclusive: In training a gold label must occur at least once ("none"), by Eq. 3 ("paper"), or exactly once
            ("exact").
        chart_sum: Sum the likelihood over the pruned chart, which trains the parser from the labels.
        length_prior: The cost, in nats, of a labelled span that covers the whole text.
        word_prior: The weight of a cost that depends on which words a span covers; see `span_prior`.
        evidence_scale: For "reasons", multiplies log X. The smaller it is, the less many weak phrases add up to.
        background_label: For "reasons", the class of a single-label model that means "nothing was said". No phrase
            speaks for it: it is given unless the phrases speak for another.
        at_most_one_label: For "reasons", a multi-label model whose labels rule each other out.
        word_bonus: For the paper's losses, nats that each word in a span gains in decoding, up to four words if it is
            positive. More puts more words in spans. It changes no label.
        self_supervised_weight: The weight of L_self; 1 is the paper's Eq. 6. It needs context-free leaves.
        nothing_label: The name of a class in the data that means "nothing found", and that the model gives as no label.
        given_trees: The model was trained on given trees, and refuses texts that come without one.
        decoding: "consistent" takes the label set from `logits`, then the best label tree that yields it.
            "paper" is Algorithm 1, which may disagree with `logits`.
        threshold: The probability above which a multi-label model gives a label.
        label_thresholds: Thresholds by label name, in place of `threshold` for those labels.
        logit_temperature: Divides `logits` outside training, to calibrate them. Thresholds apply to the result.
        ignore: Phrases that the pipeline takes out of each text before the model reads it.
        ignore_pattern: Regular expressions, whose matches it takes out too.
        read_html: Read entities as their characters, and tags as the space or the break that a reader sees.
        text_columns, text_column_delimiter: The columns that the training texts came from, and what joined them.
        target_precision: The share of right answers that tuning sets `unsure_threshold` for.
        unsure_threshold: The pipeline abstains as "unsure" if the likeliest set of labels is no more probable.
        label_levels: For labels in levels, their columns from the top down; see `text.label_paths`.
        rules: What `symneural rules` wrote; see `phrase_rules`.

    Attributes:
        familiarity_shapes: The shapes of the model's `familiarity`, if it has one that fits its weights.
    """

    model_type = "symneural"
    keys_to_ignore_at_inference = [
        "node_spans",
        "node_logits",
        "node_labels",
        "label_nodes",
        "node_posteriors",
        "node_evidence",
        "last_hidden_state",
        "split_scores",
        "phrase_spans",
        "phrase_evidence",
        "phrase_vectors",
        "word_spans",
        "word_evidence",
        "phrase_rules",
    ]
    remote_classes = {
        "AutoConfig": "configuration_symneural.SymNeuralConfig",
        "AutoModel": "modeling_symneural.SymNeuralModel",
        "AutoModelForSequenceClassification": "modeling_symneural.SymNeuralForSequenceClassification",
    }
    own_tokenizer = SymNeuralTokenizer
    remote_pipelines = {
        "span-explanation": {
            "impl": "pipeline_span_explanation.SpanExplanationPipeline",
            "pt": ["AutoModelForSequenceClassification"],
            "type": "text",
        }
    }

    def __init__(
        self,
        *,
        backbone_config: BackboneConfig | dict[str, Any] | None = None,
        head: str = "yield",
        sentence_pairs: bool = False,
        pair_hidden_size: int = 1024,
        separator_token_id: int | None = None,
        top_down_layers: int = 0,
        objective: str = "grouped",
        label_group_size: int = 4,
        exclusive: str = "exact",
        chart_sum: bool = True,
        length_prior: float = 0.5,
        word_prior: float = 2.0,
        self_supervised_weight: float = 0.0,
        nothing_label: str | None = None,
        given_trees: bool = False,
        decoding: str = "consistent",
        threshold: float = 0.5,
        label_thresholds: dict[str, float] | None = None,
        logit_temperature: float = 1.0,
        evidence_scale: float = 0.5,
        background_label: str | None = None,
        at_most_one_label: bool = False,
        word_bonus: float = 0.0,
        ignore: list[str] | None = None,
        target_precision: float | None = None,
        unsure_threshold: float | None = None,
        ignore_pattern: list[str] | None = None,
        read_html: bool = False,
        text_columns: list[str] | None = None,
        text_column_delimiter: str = " ",
        label_levels: list[str] | None = None,
        rules: list[dict[str, Any]] | None = None,
        **kwargs: Any,
    ) -> None:
        if backbone_config is None or isinstance(backbone_config, dict):
            values = dict(backbone_config or {})
            kind = values.pop("model_type", FastR2D2Config.model_type)
            if kind not in BACKBONE_CONFIGS:
                raise ValueError(f"Unknown backbone {kind!r}. This release has: {', '.join(BACKBONE_CONFIGS)}.")
            backbone_config = BACKBONE_CONFIGS[kind](**values)
        self.backbone_config = backbone_config
        self.head = head
        self.sentence_pairs = sentence_pairs
        self.pair_hidden_size = pair_hidden_size
        self.separator_token_id = separator_token_id
        self.top_down_layers = top_down_layers
        self.objective = objective
        self.label_group_size = label_group_size
        self.exclusive = exclusive
        self.chart_sum = chart_sum
        self.length_prior = length_prior
        self.word_prior = word_prior
        self.self_supervised_weight = self_supervised_weight
        self.nothing_label = nothing_label
        self.given_trees = given_trees
        self.decoding = decoding
        self.threshold = threshold
        self.label_thresholds = label_thresholds
        self.logit_temperature = logit_temperature  # Transformers keeps the name `temperature` for generation
        self.background_label = background_label
        self.evidence_scale = evidence_scale
        self.at_most_one_label = at_most_one_label
        self.word_bonus = word_bonus
        self.ignore = ignore
        self.ignore_pattern = ignore_pattern
        self.read_html = read_html
        self.text_columns = text_columns
        self.text_column_delimiter = text_column_delimiter
        self.target_precision = target_precision
        self.unsure_threshold = unsure_threshold
        self.label_levels = label_levels
        self.rules = rules
        self.familiarity_shapes = kwargs.pop("familiarity_shapes", None)
        super().__init__(**kwargs)
        self.check()

    @classmethod
    def from_dict(cls, config_dict: dict[str, Any], **kwargs: Any) -> Any:
        """A checkpoint that is loaded for other labels keeps the settings of those that stay."""
        count = len(config_dict.get("id2label") or ())
        if kwargs.get("id2label") or kwargs.get("num_labels", count) != count:
            names, config_dict = list((kwargs.get("id2label") or {}).values()), dict(config_dict)
            if thresholds := config_dict.get("label_thresholds"):
                config_dict["label_thresholds"] = {name: thresholds[name] for name in names if name in thresholds}
            config_dict["rules"] = [rule for rule in config_dict.get("rules") or () if rule["label"] in names] or None
            if config_dict.get("background_label") not in names:
                config_dict["background_label"] = None
        return super().from_dict(config_dict, **kwargs)

    @property
    def uses_chart(self) -> bool:
        return self.chart_sum and self.head == "yield" and not self.gives_reasons and self.backbone_config.has_chart

    def check(self) -> None:
        """Raise a `ValueError` that names the first setting that makes no sense."""
        self._require("head", *HEADS)
        self._require("objective", "reasons", "grouped", "paper", "full_permutation", *OLD_OBJECTIVES)
        self._require("at_most_one_label", True, False)
        migrate_classifier(self)
        method_of(self).check(self)
        self._require("decoding", "consistent", "paper")
        self._require("problem_type", None, "single_label_classification", "multi_label_classification")
        self._require_at_least(0, "top_down_layers")
        self._require_at_least(0.0, "self_supervised_weight", "threshold")
        if not 0 < self.threshold < 1:
            raise ValueError(f"threshold must lie between 0 and 1, not {self.threshold!r}.")
        if not isinstance(self.label_thresholds, dict | None):
            raise ValueError(f"label_thresholds must be a dict by label, not {self.label_thresholds!r}.")
        thresholds_by_label(self.label_names, self.label_thresholds or {})
        if not isinstance(self.logit_temperature, int | float) or not 0 < self.logit_temperature < math.inf:
            raise ValueError(f"logit_temperature must be a number above 0, not {self.logit_temperature!r}.")
        self._require("read_html", True, False)
        Unread.of(self)
        rules_of(self)
        if self.label_levels and (self.multi_label or not self.reads_phrases):
            raise ValueError("label_levels needs the recipe 'reasons' and one label for each text: parents are sums.")
        for name in ("target_precision", "unsure_threshold"):
            if (value := getattr(self, name)) is not None and not (isinstance(value, int | float) and 0 <= value <= 1):
                raise ValueError(f"{name} must be a number from 0 to 1, not {value!r}.")
        if self.top_down_layers:
            self.backbone_config.check_attention()
        if self.self_supervised_weight:
            self.backbone_config.check_self_supervised()
