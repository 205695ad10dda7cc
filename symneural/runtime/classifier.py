"""The classifier's pass with exported networks. All that lies between them is the model code's own."""

from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from modeling_symneural.backbones.encoder_passes import leaf_tokens, plan_passes
from modeling_symneural.backbones.fast_r2d2.parsing import parse_batch
from modeling_symneural.backbones.leaf_batch import Batch, find_batch, pool, span_means
from modeling_symneural.classifier.label_settings import LabelSettings
from modeling_symneural.hub.old_formats import migrate_backbone
from modeling_symneural.label_trees.tree_reading import TreeReading, tree_outputs
from modeling_symneural.methods.reasons.cutting import cut_phrases, find_words
from modeling_symneural.methods.reasons.evidence import pooled_evidence
from modeling_symneural.methods.reasons.phrase_outputs import phrase_outputs
from modeling_symneural.methods.reasons.reading_alone import read_alone
from modeling_symneural.pipeline.familiarity import Familiarity
from modeling_symneural.structures.forest import Forest
from modeling_symneural.structures.sweeps import sweep_down
from modeling_symneural.text.words import Units

from .folder import FAMILIARITY, PROBE, graph_file
from .network import Network, int8_overflows


class ExportedConfig(LabelSettings):
    """The attributes of the checkpoint's `SymNeuralConfig`."""

    ignore = unsure_threshold = rules = label_levels = None  # older exports lack them
    ignore_pattern, read_html, text_columns, text_column_delimiter = None, False, None, " "

    def __init__(self, values: dict[str, Any]) -> None:
        for name, value in values.items():
            setattr(self, name, value)
        self.backbone_config = SimpleNamespace(**values["backbone_config"])
        migrate_backbone(self.backbone_config)
        self.id2label = {int(index): name for index, name in values["id2label"].items()}
        self.label2id = {name: index for index, name in self.id2label.items()}
        self.num_labels = len(self.id2label)


class ExportedClassifier:
    """Stands for `SymNeuralForSequenceClassification`. `exporting.networks` says what each network is."""

    def __init__(self, folder: Path, description: dict[str, Any]) -> None:
        self.config = ExportedConfig(description["classifier"])
        files = {name: graph_file(folder, name) for name in description["networks"]}
        exact = PROBE in files and int8_overflows(files.pop(PROBE))
        self._networks = {name: Network(file, exact_int8=exact) for name, file in files.items()}
        self._encoder_limit = description["encoder_limit"]
        self.familiarity = None
        if FAMILIARITY in description.get("checksums", ()):
            with np.load(folder / FAMILIARITY) as arrays:
                self.familiarity = Familiarity(**arrays)

    def _embedded(self, table: str, batch: Batch) -> np.ndarray:
        return pool(self._networks[table](batch.input_ids.ravel()[batch.units.token_position]), batch.units)

    def _encode(self, rows: list[np.ndarray], input_ids: np.ndarray) -> np.ndarray:
        """As `TextEncoder.states`."""
        if not any(map(len, rows)):
            return np.zeros((0, self.config.backbone_config.feature_size), dtype=np.float32)
        index, passes, place = plan_passes(rows, self._encoder_limit)
        ids, used = input_ids.ravel()[index], (index >= 0).astype(np.int64)
        return np.concatenate([self._networks["encoder"](ids[block], used[block]) for block in passes])[place]

    def _leaves(self, batch: Batch) -> tuple[np.ndarray, np.ndarray | None]:
        """Their states, and a leaf encoder's features."""
        if "encoder" not in self._networks:
            return self._embedded("embedding", batch), None
        rows = batch.encoder_rows()
        features = pool(self._encode(rows, batch.input_ids)[leaf_tokens(rows, batch.units)], batch.units)
        project = self._networks.get("projection")  # or else it is part of the head
        return features if project is None else project(features), features

    def _parser(self, batch: Batch, inputs: np.ndarray, rows: Units) -> np.ndarray:
        if rows.longest == 1:  # there is no gap to score
            return np.zeros((len(rows.counts), 0), dtype=np.float32)
        if "parser_embedding" in self._networks:
            inputs = self._embedded("parser_embedding", batch)
        index, mirror = rows.padded_rows()
        return self._networks["parser"](inputs[index], mirror)

    def _compose(self, forest: Forest, leaves: np.ndarray) -> np.ndarray:
        compose, networks = self._networks.get("composer"), self._networks
        states = span_means(forest, leaves) if compose is None else forest.sweep(leaves, lambda x, *_: compose(x))
        if "top_down" not in networks:
            return states
        return sweep_down(forest, states, networks["top_down_roots"], networks["top_down"])

    def __call__(
        self,
        input_ids: np.ndarray,
        attention_mask: np.ndarray,
        given_splits: np.ndarray | None = None,
        threshold: float | dict[str, float] | None = None,
        output_tree: bool = True,
        output_phrase_vectors: bool = False,
    ) -> dict[str, np.ndarray]:
        """The fields of `SymNeuralClassifierOutput` that a pipeline reads."""
        config, networks, mask = self.config.with_threshold(threshold), self._networks, attention_mask.astype(bool)
        config.check_trees(given_splits is not None)
        backbone = config.backbone_config
        if config.reads_phrases:
            phrases = cut_phrases(backbone, find_words(backbone, input_ids, mask), networks["cutter"], given_splits)
            states = read_alone(backbone, phrases, self._encode)
            evidence = pooled_evidence(config, states, networks["head"](states.tokens))
            unwanted = () if output_phrase_vectors else ("phrase_vectors",)
            return phrase_outputs(config, states, evidence, unwanted, tree=output_tree)
        batch, reading = find_batch(backbone, input_ids, mask), TreeReading.of(config)
        parse = parse_batch(backbone, batch, *self._leaves(batch), partial(self._parser, batch), given_splits)
        tree = parse.tree(self._compose if reading.composes else None)
        feature_scores = networks["evidence"](tree.features) if "evidence" in networks else None
        return tree_outputs(config, tree, reading.predict(tree, networks["head"](tree.states), feature_scores))
