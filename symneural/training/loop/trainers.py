"""`Trainer` for tree models: a learning rate for each part, and scores that come from the decoded trees."""

import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate.utils import gather_object
from transformers import EarlyStoppingCallback, Trainer

from modeling_symneural.backbones.text_encoder import TextEncoder
from modeling_symneural.pipeline.pipeline_span_explanation import SpanExplanationPipeline
from modeling_symneural.text.model_inputs import pad_rows

from ...data import Example, InputError
from ..arguments import TreeTrainingArguments
from ..rows.span_rows import pad_spans
from ..storage.checkpoints import check_same_run, drop_copied_weights, restore_weights
from ..storage.output_folder import remove_checkpoints
from ..storage.own_files import STATE
from ..storage.replacing import old_model_note
from ..storage.reports import Reports
from ..storage.saving import replacing_model
from ..storage.uploads import PushError, Uploads, push_command
from ..storage.write_errors import WriteError, naming_failed_writes
from .cache_replay import CacheReplay
from .shared_batches import OwnRows, load_whole_batches, without_shares
from .token_budget import split_batch


def collate(rows: Sequence[dict[str, Any]]) -> dict[str, torch.Tensor]:
    input_ids, attention_mask = pad_rows([row["input_ids"] for row in rows])
    batch = {"input_ids": input_ids, "attention_mask": attention_mask}
    for name in ("labels", "target_probabilities", "row_weights"):
        if name in rows[0]:
            batch[name] = torch.stack([row[name] for row in rows])
    if any("neutral" in row for row in rows):
        batch["neutral"] = torch.tensor(["neutral" in row for row in rows])
    if "given_splits" in rows[0]:
        batch["given_splits"] = pad_rows([row["given_splits"] for row in rows], np.float32)[0]
    return batch | pad_spans(rows)


class TreeTrainer(Trainer):
    """Gives each part its own learning rate, and saves all or nothing. `record` is what the card says of the run."""

    args: TreeTrainingArguments
    model: Any
    optimizer: Any
    control: Any
    data_collator: Any

    def __init__(self, model: Any, args: TreeTrainingArguments, *, record: dict[str, Any], **kwargs: Any) -> None:
        backbone = getattr(model.config, "backbone_config", model.config)
        if args.leaf_learning_rate is None:  # a wider encoder needs smaller steps
            narrow = backbone.model_type == "phrase_reader" and backbone.feature_size <= 384
            args.leaf_learning_rate = 2e-4 if narrow else 1e-4
        if args.learning_rate is None:
            args.learning_rate = 5e-5 if backbone.model_type == "fast_r2d2" and backbone.hidden_size > 256 else 1e-3
        args.dataloader_pin_memory &= args.device.type == "cuda"
        args.remove_unused_columns = False
        args.accelerator_config.dispatch_batches = False  # batches differ in shape
        if args.eval_on_start and kwargs.get("eval_dataset") is None:
            raise InputError("--eval_on_start needs held-out data: pass --validation_file.")
        self.record = record
        self._uploads = Uploads(args)
        self._model_files: list[str] = []  # what the last save wrote
        self.reports = Reports()
        super().__init__(model, args, **kwargs)
        if args.torch_compile:
            model.compile_layers(backend=args.torch_compile_backend, mode=args.torch_compile_mode)
        if args.early_stopping_patience:
            self.add_callback(EarlyStoppingCallback(args.early_stopping_patience))

    def create_optimizer(self, model: Any = None) -> torch.optim.Optimizer:
        if self.optimizer is None:
            model = self.model if model is None else model
            decayed, groups = set(self.get_decay_parameter_names(model)), defaultdict(list)
            rates = {".parser.": self.args.parser_learning_rate, ".leaves.encoder.": self.args.leaf_learning_rate}
            for name, weight in model.named_parameters():
                if weight.requires_grad:
                    rate = next((rate for part, rate in rates.items() if part in name), self.args.learning_rate)
                    groups[rate, self.args.weight_decay if name in decayed else 0.0].append(weight)
            # Logs show the first group's rate, which should be the main one.
            keys = sorted(groups, key=lambda key: key[0] != self.args.learning_rate)
            optimizer, options = self.get_optimizer_cls_and_kwargs(self.args, model)
            self.optimizer = optimizer(
                [{"params": groups[k], "lr": k[0], "weight_decay": k[1]} for k in keys], **options
            )
        return self.optimizer

    def get_train_dataloader(self) -> Any:
        """Its batches stay on the host, where the model plans with them. From a device it would copy them back."""
        args, whole = self.args, self.data_collator
        if args.shares_batches:
            self.data_collator = OwnRows(whole, args.process_index, args.world_size)
        loader = super().get_train_dataloader()
        self.data_collator, loader.device = whole, None
        if args.shares_batches:
            load_whole_batches(loader)
        return loader

    def get_total_train_batch_size(self, args: TreeTrainingArguments) -> int:
        return super().get_total_train_batch_size(args) // (args.world_size if args.shares_batches else 1)

    def _prepare_inputs(self, inputs: Any) -> Any:
        return inputs

    def _encoder_leaves(self) -> list[TextEncoder]:
        return [module for module in self.model.modules() if isinstance(module, TextEncoder)]

    @contextmanager
    def caching_leaves(self) -> Iterator[None]:
        """Inside this block a frozen encoder reads each text once."""
        with ExitStack() as stack:
            for module in self._encoder_leaves():
                stack.enter_context(module.caching())
            yield

    def fit(self, checkpoint: str | None) -> dict[str, float]:
        """Train, or resume from `checkpoint`. The output folder gets no model until `publish`."""
        if checkpoint is not None:
            check_same_run(checkpoint, self.model.config, self.record)
            self.accelerator.wait_for_everyone()  # all have looked at the checkpoint
            if self.args.should_save:
                restore_weights(Path(checkpoint))
            self.accelerator.wait_for_everyone()
        elif self.args.should_save:
            remove_checkpoints(str(self.args.output_dir))
        if checkpoint is not None and any(module.frozen for module in self._encoder_leaves()):
            self.add_callback(CacheReplay())
        with self.caching_leaves():
            return self.train(resume_from_checkpoint=checkpoint).metrics

    @contextmanager
    def keeping_weights(self) -> Iterator[None]:
        """Undo the cast that `--bf16_full_eval` and `--fp16_full_eval` make of the model itself."""

        def tensors() -> dict[str, torch.Tensor]:
            return dict(self.model.named_parameters()) | dict(self.model.named_buffers())

        cast = self.args.bf16_full_eval or self.args.fp16_full_eval
        kept = {name: tensor.detach().cpu() for name, tensor in tensors().items()} if cast else {}
        yield
        for name, tensor in tensors().items():
            if name in kept:
                tensor.data = kept[name].to(tensor.device)

    def _save(self, output_dir: str | None = None, state_dict: Any = None) -> None:
        self.model.config.training_record = self.record | {"steps": self.state.global_step}
        if not self.args.should_save:
            super()._save(output_dir, state_dict)
            return
        folder = Path(output_dir or self._output_folder())
        with replacing_model(folder) as draft:
            token, self.args.hub_token = self.args.hub_token, None  # the arguments are pickled beside the model
            self.model.should_save_on_this_rank = bool  # or only the first node writes, despite save_on_each_node
            try:
                super()._save(str(draft), state_dict)
            finally:
                self.args.hub_token = token
                del self.model.should_save_on_this_rank
            self._model_files = [path.name for path in draft.iterdir()]
            if folder == self._output_folder():
                self.state.save_to_json(str(draft / STATE))
                self.reports.write(draft)

    def _output_folder(self) -> Path:
        return Path(str(self.args.output_dir))

    def _checkpoint_folder(self) -> Path:
        return self._output_folder() / f"checkpoint-{self.state.global_step}"

    def _determine_best_metric(self, *args: Any, **kwargs: Any) -> bool:
        improved = super()._determine_best_metric(*args, **kwargs)
        if improved and self.args.save_strategy == "best":  # Transformers 5.0 saves it, and forgets where
            self.state.best_global_step = self.state.global_step
            self.state.best_model_checkpoint = str(self._checkpoint_folder())
        return improved

    def _save_checkpoint(self, *args: Any, **kwargs: Any) -> None:
        folder = self._checkpoint_folder()
        try:
            with naming_failed_writes(folder):
                super()._save_checkpoint(*args, **kwargs)
        except WriteError as error:
            shutil.rmtree(folder, ignore_errors=True)
            raise WriteError(f"{error}{old_model_note(self._output_folder())}") from error.__cause__

    def save_metrics(self, split: str, metrics: dict[str, float], combined: bool = True) -> None:
        """They are written with the model, or by `save_reports`."""
        self.reports.metrics[split] = metrics

    def save_reports(self) -> None:
        """For a run that only scores."""
        if self.args.should_save:
            with naming_failed_writes(self._output_folder()):
                self.reports.write(self._output_folder())

    def create_model_card(self, *args: Any, **kwargs: Any) -> None:
        """Saving the model writes its card, which the stock one must not replace."""

    def init_hf_repo(self, *args: Any, **kwargs: Any) -> None:
        try:
            super().init_hf_repo(*args, **kwargs)
        except Exception as error:  # those of the network have no common class with the Hub's
            raise InputError(f"--push_to_hub: the repository cannot be created. {error}") from error

    def _push_from_checkpoint(self, checkpoint_folder: str) -> None:
        if self.is_world_process_zero():
            self._uploads.push_checkpoint(self.hub_model_id, Path(checkpoint_folder), self._model_files)

    def push_to_hub(
        self,
        commit_message: str = "End of training",
        blocking: bool = True,
        token: str | None = None,
        revision: str | None = None,
        **kwargs: Any,
    ) -> Any:
        """As `Trainer`'s, which would upload the whole output folder, with the user's own files."""
        if self.hub_model_id is None:
            self.init_hf_repo(token, **{key: kwargs[key] for key in kwargs.keys() & {"private"}})
        self.save_model(_internal_call=True)
        if not self.is_world_process_zero():
            return None
        push = self._uploads.push_model(
            self.hub_model_id, self._output_folder(), self._model_files, commit_message, token=token, revision=revision
        )
        if blocking and (error := push.exception()):
            again = push_command(
                self.model, self._output_folder(), self.hub_model_id, revision or self.args.hub_revision
            )
            raise PushError(
                f"The model is saved in {self._output_folder()}, but the push failed. To push it later: {again} "
                f"The cause: {error}"
            ) from error
        return push.result() if blocking else push

    def finish_exchanges(self) -> None:
        """Call after a run's last exchange of tensors. A process that exits while gloo still holds one aborts, and
        the launcher then kills the first process as it saves.
        """
        self.accelerator.wait_for_everyone()

    def publish(self) -> None:
        """Save the finished model and its reports in one step, and push if asked to."""
        if self.args.push_to_hub:
            self.push_to_hub()
        else:
            self.save_model(_internal_call=True)
        # Trainer adds a checkpoint at the last step. One that --save_steps asks for stays a model of its own.
        asked = self.args.save_strategy != "steps" or self.state.global_step % self.state.save_steps == 0
        if self.args.should_save and not asked and not self.args.load_best_model_at_end:
            drop_copied_weights(self._checkpoint_folder())


class ClassificationTrainer(TreeTrainer):
    """`score(results, examples)` turns the pipeline's results into evaluation metrics."""

    def __init__(self, *args: Any, score: Callable[..., dict[str, float]], **kwargs: Any) -> None:
        self.score = score
        self._share = 1.0  # of the batch's rows, in the part that is being trained on
        super().__init__(*args, data_collator=collate, **kwargs)
        self.label_smoother = None  # it would take the place of the model's loss, and so of what shapes the spans

    def compute_loss(
        self, model: Any, inputs: Any, return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        smoothing = self.args.label_smoothing_factor
        inputs = {**inputs, "loss_only": not (return_outputs or smoothing)}
        loss, outputs = super().compute_loss(model, inputs, True, num_items_in_batch)
        if smoothing:
            loss = (1 - smoothing) * loss - smoothing * outputs["logits"].log_softmax(-1).mean()
        return (loss, outputs) if return_outputs else loss * self._share

    def training_step(self, model: Any, inputs: Any, num_items_in_batch: Any = None) -> torch.Tensor:
        """Goes through a large batch in parts. DeepSpeed needs the same number of passes in every process."""
        parts = [inputs] if self.is_deepspeed_enabled else split_batch(inputs, self.args.max_tokens_per_pass)
        losses = []
        for part in parts:
            own, self._share = without_shares(part, len(inputs["input_ids"]))
            with nullcontext() if part is parts[-1] else self.accelerator.no_sync(model):
                losses.append(super().training_step(model, own, num_items_in_batch))
        self._share = 1.0
        return torch.stack(losses).sum(0)

    def explain(self, examples: Sequence[Example]) -> list[dict[str, Any]]:
        """The pipeline's results, in order. Every process takes a share, and gets the whole."""
        self.model.eval()
        pipeline = SpanExplanationPipeline(model=self.model, tokenizer=self.processing_class, device=self.args.device)
        rank, count = self.args.process_index, self.args.world_size
        share = examples[len(examples) * rank // count : len(examples) * (rank + 1) // count]
        inputs = [example.item._asdict() for example in share]
        return gather_object(pipeline(inputs, batch_size=self.args.per_device_eval_batch_size))

    def evaluation_loop(
        self,
        dataloader: Any,
        description: str,
        prediction_loss_only: bool | None = None,
        ignore_keys: list[str] | None = None,
        metric_key_prefix: str = "eval",
    ) -> Any:
        output = super().evaluation_loop(dataloader, description, True, ignore_keys, metric_key_prefix)
        examples = dataloader.dataset.examples
        assert output.metrics is not None
        for name, value in self.score(self.explain(examples), examples).items():
            output.metrics[f"{metric_key_prefix}_{name}"] = value
        return output


class PretrainingTrainer(TreeTrainer):
    """Each item of its data sets is a whole batch. It logs the two terms of the loss."""

    _TERMS = ("bilm_loss", "parser_loss")

    def __init__(self, model: Any, args: TreeTrainingArguments, **kwargs: Any) -> None:
        args.per_device_train_batch_size = args.per_device_eval_batch_size = 1
        super().__init__(model, args, data_collator=_collate_one_batch, **kwargs)
        self._sums = torch.zeros(len(self._TERMS) + 1, device=args.device)

    def compute_loss(
        self, model: Any, inputs: Any, return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> Any:
        inputs, share = without_shares(inputs, len(inputs["input_ids"]))
        loss, outputs = super().compute_loss(model, inputs, True, num_items_in_batch)
        if model.training:
            self._sums += share * torch.stack([*(outputs[term].detach() for term in self._TERMS), loss.new_ones(())])
        return (loss, outputs) if return_outputs else loss * share

    def log(self, logs: dict[str, float], start_time: float | None = None) -> None:
        if "loss" in logs:
            *sums, count = self.accelerator.reduce(self._sums, "sum").tolist()
            logs |= {term: total / count for term, total in zip(self._TERMS, sums, strict=True)}
            self._sums.zero_()
        super().log(logs, start_time)

    @torch.no_grad()
    def evaluate(
        self, eval_dataset: Any = None, ignore_keys: Any = None, metric_key_prefix: str = "eval"
    ) -> dict[str, float]:
        """Both terms for each token, whatever the batches and the number of processes."""
        batches = self.eval_dataset if eval_dataset is None else eval_dataset
        self.model.eval()
        sums = torch.zeros(3, device=self.args.device)
        for batch in batches[self.args.process_index :: self.args.world_size]:
            inputs = self._prepare_inputs(_collate_one_batch([batch]))
            output = self.model(**inputs)
            tokens = (output.node_spans.diff(dim=-1) == 1).sum()
            sums += torch.stack([output.token_losses.sum(), output.parser_loss * tokens, tokens])
        bilm, parser, tokens = self.accelerator.reduce(sums, "sum").tolist()
        values = {"loss": bilm + parser, "bilm_loss": bilm, "parser_loss": parser}
        metrics = {f"{metric_key_prefix}_{name}": value / max(tokens, 1) for name, value in values.items()}
        self.log(metrics)
        self.control = self.callback_handler.on_evaluate(self.args, self.state, self.control, metrics)
        return metrics


def _collate_one_batch(items: Sequence[Sequence[Sequence[int]]]) -> dict[str, torch.Tensor]:
    return collate([{"input_ids": row} for batch in items for row in batch])
