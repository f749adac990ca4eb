"""The training loop: step, validate, save, until the budget is spent."""

import math
import time
from dataclasses import replace
from statistics import fmean

import numpy as np
import torch

from seq2seq_cli.bot.bot import Bot
from seq2seq_cli.bot.engines.torch_engine import load_network
from seq2seq_cli.bot.model import Model
from seq2seq_cli.errors import UserError
from seq2seq_cli.evaluation.assessment import answered
from seq2seq_cli.evaluation.likelihood import fit
from seq2seq_cli.evaluation.result import HalfwayRecord
from seq2seq_cli.files import RunFolder, write_atomically
from seq2seq_cli.training import run_folder
from seq2seq_cli.training.batches import Batches
from seq2seq_cli.training.budget import ONE_STAGE, SPLIT_THEN_ALL, Budget
from seq2seq_cli.training.export import exported
from seq2seq_cli.training.optimizer import schedule
from seq2seq_cli.training.progress import Observer, Status
from seq2seq_cli.training.recipes import RECIPES
from seq2seq_cli.training.starting import Start
from seq2seq_cli.training.tensorboard import log_to_tensorboard
from seq2seq_cli.training.trainer import Trainer
from seq2seq_cli.training.validation import Validator
from seq2seq_cli.training.workers import Workers, is_leader

DIVERGED_LOSS = 100.0  # nats a token; guessing among a million tokens would cost 14


class Loop:
    def __init__(
        self, start: Start, folder: RunFolder, workers: Workers, observer: Observer, started: float
    ) -> None:
        plan, encoded, self.checkpoint, self._state = start
        self.progress = self._state.progress
        self._plan, self._training, self._dataset = plan, plan.training, encoded.dataset
        self._folder, self._workers, self._observer = folder, workers, observer
        self._recipe = RECIPES[plan.kind](self._dataset, observer)
        self._validator = Validator(self._dataset, self.checkpoint.trained)
        self.checkpoint = replace(self.checkpoint, graph=exported(self.checkpoint, observer))
        self._model = Model(self.checkpoint)
        self._keeps_latest = plan.training.learn_every_pair or not self._recipe.relies_on_network

        network = load_network(self.checkpoint, plan.model.dropout)
        self._trainer = Trainer(network, plan, encoded.token_counts(), workers)
        self._trainer.optimizer.load_arrays(self._state.optimizer)
        learns_split = plan.training.learn_every_pair and self._dataset.is_split
        self._stages = (
            SPLIT_THEN_ALL if learns_split and self._recipe.relies_on_network else ONE_STAGE
        )
        self._batches = [Batches(encoded, encoded.rows(s.learns_split), plan) for s in self._stages]
        self._budget = Budget(
            plan.training, self.progress, self._batches[-1].steps_an_epoch, started
        )
        self._losses: list[torch.Tensor] = []
        self._loss = math.nan
        self._saved_at = time.monotonic()

    def run(self) -> None:
        progress = self.progress
        self._observer.started(str(self._workers.device))
        [fraction] = self._workers.largest(self._budget.fraction())
        began = looked = time.monotonic()
        first_fraction, first_tokens = fraction, progress.tokens
        while not progress.finished:
            if progress.validated_at >= self._stages[progress.stage].end:
                self._enter_next_stage()
            self._step(fraction)
            fraction, stops = self._workers.largest(
                self._budget.fraction(), self._observer.wants_stop()
            )
            if (now := time.monotonic()) - looked > 0.1 or fraction >= 1:
                looked, seconds = now, now - began
                self._check_losses()
                left = seconds * (1 - fraction) / max(1e-9, fraction - first_fraction)
                speed = (progress.tokens - first_tokens) / seconds
                self._observer.stepped(Status(fraction, self._loss, speed, left))

            progress.finished = fraction >= 1
            if self._is_validation_due(fraction):
                progress.validated_at = fraction
                if is_leader():
                    self._validate()
            elif is_leader() and (stops or now - self._saved_at > self._training.save_seconds):
                self._take_weights()
                self._save(as_best=self._keeps_latest or (bool(stops) and self._has_improved()))
            if stops:
                return
        if self._budget.was_cut_short and self._recipe.relies_on_network:
            self._observer.note(
                f"Time ran out after {progress.step:,} steps; {progress.setup_seconds:.0f} s of it "
                "went on setting up. Raise training.max_minutes and use --resume to go on."
            )
        if is_leader():
            for line in self._recipe.verdict(self.bot()):
                self._observer.note(line)

    def bot(self) -> Bot:
        """The model as of its last save or validation."""
        self._model = self._model.replaced(self.checkpoint)
        return Bot(self._model)

    def _step(self, fraction: float) -> None:
        progress = self.progress
        stage, batches = self._stages[progress.stage], self._batches[progress.stage]
        step = progress.step - progress.stage_began
        share = schedule(step, (fraction - stage.start) / (stage.end - stage.start))
        batch = batches.batch(step)
        rate = self._training.learning_rate * share
        self._losses.append(self._trainer.learn(batch, progress.step, rate))
        progress.step += 1
        self._trainer.optimizer.average(progress.step)
        progress.tokens += sum(map(len, batch.replies))
        progress.epochs += 1 / batches.steps_an_epoch

    def _enter_next_stage(self) -> None:
        if is_leader():
            examples = answered(self.bot(), self._dataset.held_out)
            share = fmean(example.best_is_right for example in examples)
            record = HalfwayRecord(figures={"exact_match": share})
            write_atomically(self._folder.held_out_figures, record.model_dump_json().encode())
            self._observer.note(
                f"{share:.1%} of the {len(examples):,} held-out prompts got their reply. "
                "Now those pairs are learnt too."
            )
        trained = np.union1d(self.checkpoint.trained, self._dataset.hashes)
        self.checkpoint = replace(self.checkpoint, trained=trained)
        self._validator = Validator(self._dataset, trained)
        self.progress.stage += 1
        self.progress.stage_began = self.progress.step

    def _is_validation_due(self, fraction: float) -> bool:
        count, before = self._training.validations, self.progress.validated_at
        ends_stage = any(before < stage.end <= fraction for stage in self._stages)
        return ends_stage or int(fraction * count) > int(before * count)

    def _validate(self) -> None:
        began, progress, validator = time.monotonic(), self.progress, self._validator
        self._take_weights()
        bot = self.bot()
        figures = validator.figures(bot)
        self._require_sound(figures["train_loss"])

        loss = figures["valid_loss"]
        is_best = self._keeps_latest or progress.best_loss is None
        if is_best := is_best or loss < progress.best_loss:
            progress.best_loss = loss
            if validator.held_out:
                learnt = self._recipe.calibrate(bot, validator.held_out)
                self.checkpoint = replace(self.checkpoint, learnt=learnt)
        counts = {"step": progress.step, "epoch": round(progress.epochs, 2)}
        clock = {"seconds": round(self._budget.elapsed, 2), "tokens": progress.tokens}
        progress.history.append(metrics := counts | clock | figures | {"best": is_best})
        self._save(as_best=is_best)
        if self._training.tensorboard:
            log_to_tensorboard(self._folder, metrics)
        samples = validator.samples(bot) if self._recipe.relies_on_network else []
        self._observer.validated(metrics, samples)
        self._budget.closing_seconds = 0.3 + 1.5 * (time.monotonic() - began)

    def _has_improved(self) -> bool:
        """Since the best validation. That is not recorded, so resuming changes nothing."""
        best, held_out = self.progress.best_loss, self._validator.held_out
        return best is not None and fit(self.bot().model, held_out).loss < best

    def _take_weights(self) -> None:
        """Bring the checkpoint up to the present step, if the network is sound."""
        self._check_losses()
        weights = {**self.checkpoint.weights, **self._trainer.optimizer.averages()}
        if not all(np.isfinite(array).all() for array in weights.values()):
            self._require_sound(math.nan)
        self.checkpoint = replace(self.checkpoint, step=self.progress.step, weights=weights)

    def _check_losses(self) -> None:
        if self._losses:
            loss = float(torch.stack(self._losses).mean())
            self._losses.clear()
            self._require_sound(loss)
            self._loss = loss if math.isnan(self._loss) else 0.8 * self._loss + 0.2 * loss

    def _require_sound(self, loss: float) -> None:
        if not loss < DIVERGED_LOSS:
            kept = "The last good checkpoint is kept. " if self._folder.model else ""
            raise UserError(
                f"Training diverged by step {self.progress.step:,}: the loss is {loss:.3g}. "
                f"{kept}Lower training.learning_rate and train again with --resume."
            )

    def _save(self, as_best: bool) -> None:
        self.progress.seconds, self.progress.is_best = self._budget.elapsed, as_best
        state = replace(self._state, optimizer=self._trainer.optimizer.arrays())
        run_folder.save(self._folder, self._plan, self.checkpoint, state)
        self._saved_at = time.monotonic()
