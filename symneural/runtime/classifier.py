"""The classifier's pass with exported networks. All that lies between them is the model code's own."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from modeling_symneural.backbones.encoder_passes import leaf_tokens, plan_passes, sentence_rows
from modeling_symneural.backbones.leaf_batch import Batch, find_batch, pool, ranked, span_means
from modeling_symneural.classifier.label_settings import LabelSettings
from modeling_symneural.heads.decoding import UNVISITED
from modeling_symneural.heads.prediction import Prediction
from modeling_symneural.heads.yield_reading import read_prediction
from modeling_symneural.legacy.additive_scores import conditional_cells, read_additive
from modeling_symneural.legacy.reason_reading import read_reasons, reason_cells
from modeling_symneural.pipeline.familiarity import Familiarity, text_vectors
from modeling_symneural.reasons.cutting import cut_phrases, find_words
from modeling_symneural.reasons.evidence import pooled_evidence
from modeling_symneural.reasons.phrase_outputs import phrase_outputs, phrase_vectors
from modeling_symneural.reasons.reading_alone import read_alone
from modeling_symneural.structures.arrays import padded
from modeling_symneural.structures.chart import plan_trees
from modeling_symneural.structures.encoding import Encoding
from modeling_symneural.structures.forest import Forest
from modeling_symneural.structures.sweeps import sweep_down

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

    def _features(self, batch: Batch) -> np.ndarray:
        rows = sentence_rows(batch.mask, batch.sentences)
        return pool(self._encode(rows, batch.input_ids)[leaf_tokens(rows, batch.units)], batch.units)

    def _read_phrases(
        self, config: ExportedConfig, batch: Batch, given_splits: Any, tree: bool, vectors: bool
    ) -> dict[str, Any]:
        phrases = cut_phrases(config.backbone_config, batch, self._networks["cutter"], given_splits)
        states = read_alone(config.backbone_config, phrases, self._encode)
        evidence = pooled_evidence(config, states, self._networks["head"](states.tokens))
        outputs = phrase_outputs(config, states, evidence, tree=tree)
        if vectors:
            outputs["phrase_vectors"] = phrase_vectors(states)
        return outputs | {"logits": outputs["logits"] / config.logit_temperature, "text_vectors": states.text_vectors()}

    def _split_scores(self, batch: Batch, leaves: np.ndarray, features: np.ndarray | None) -> np.ndarray:
        phrases = self.config.backbone_config.parser == "phrases"
        rows = batch.units if phrases else batch.sentences
        if rows.longest == 1:  # there is no gap to score
            scores = np.zeros((len(rows.counts), 0), dtype=np.float32)
        else:
            inputs = features if phrases else leaves
            if "parser_embedding" in self._networks:
                inputs = self._embedded("parser_embedding", batch)
            assert inputs is not None
            index, mirror = rows.padded_rows()
            scores = self._networks["parser"](inputs[index], mirror)
        return batch.phrase_scores(scores) if phrases else batch.text_scores(scores)

    def _states(self, forest: Forest, leaves: np.ndarray) -> np.ndarray:
        if not self.config.reads_phrase_states:
            return leaves
        compose, networks = self._networks.get("composer"), self._networks
        states = span_means(forest, leaves) if compose is None else forest.sweep(leaves, lambda x, *_: compose(x))
        if "top_down" not in networks:
            return states
        return sweep_down(forest, states, networks["top_down_roots"], networks["top_down"])

    def _predict(self, config: ExportedConfig, tree: Encoding, features: np.ndarray | None) -> Prediction:
        scores = self._networks["head"](tree.states)
        evidence = self._networks["evidence"](features) if "evidence" in self._networks else None
        if not config.gives_reasons:
            read = read_additive if config.additive else read_prediction
            return read(config, tree, conditional_cells(tree, scores, evidence))
        if evidence is not None:
            scores = scores + padded(evidence, 0, after=len(scores) - len(evidence))
        return read_reasons(config, tree, reason_cells(tree, scores))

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
        config, networks = self.config.with_threshold(threshold), self._networks
        config.check_trees(given_splits is not None)
        if config.reads_phrases:
            batch = find_words(config.backbone_config, input_ids, attention_mask.astype(bool))
            return self._read_phrases(config, batch, given_splits, output_tree, output_phrase_vectors)
        batch = find_batch(config.backbone_config, input_ids, attention_mask.astype(bool))
        features = self._features(batch) if "encoder" in networks else None
        leaves = self._embedded("embedding", batch) if features is None else features
        if "projection" in networks:  # or else it is part of the head
            leaves = networks["projection"](leaves)
        gaps = None
        if given_splits is None and "parser" in networks:
            scores = self._split_scores(batch, leaves, features)
            ranks = ranked(scores, config.backbone_config.score_resolution)
            gaps = batch.gaps_before(scores) if config.backbone_config.parser == "phrases" else None
        else:
            batch, ranks = batch.with_fixed_trees(config.backbone_config.parser, given_splits)
        forest = plan_trees(batch.orders(ranks))
        tree = replace(batch.encoding(forest, self._states(forest, leaves)), gaps=gaps)
        found = self._predict(config, tree, features)
        by_cell = {
            "node_spans": (tree.spans, -1),
            "whole_words": (tree.whole_words, False),
            "node_logits": (found.node_logits, 0),
            "node_labels": (found.node_labels, UNVISITED),
            "subtree_logits": (found.subtree_logits, 0),
            "node_posteriors": (found.node_posteriors, 0),
            "node_evidence": (found.node_evidence, 0),
        }
        outputs = {name: forest.pad(values, fill) for name, (values, fill) in by_cell.items() if values is not None}
        vectors = np.asarray(text_vectors(forest, tree.states if features is None else features))
        return outputs | {"logits": found.logits / config.logit_temperature, "text_vectors": vectors}
