"""The one training loop: update, evaluate, save, stop."""

import logging
import math
import time
from dataclasses import asdict

import torch

from disrpt_cli.errors import Stopped
from disrpt_cli.models.model import Model, NotFinite
from disrpt_cli.models.storage import save_model
from disrpt_cli.outputs import Report
from disrpt_cli.training.checkpoint import load_checkpoint, save_checkpoint
from disrpt_cli.training.dev import DevResult, DevScorer, mean_score
from disrpt_cli.training.epochs import Epochs, Lesson, subwords_in
from disrpt_cli.training.folder import RunFolder
from disrpt_cli.training.ranks import Ranks
from disrpt_cli.training.stopping import StopRequest, format_duration
from disrpt_cli.training.summary import model_card
from disrpt_cli.training.updater import Updater

log = logging.getLogger(__name__)

# Reading the loss waits for a GPU, so it is read, and the ranks confer, only this often.
STEPS_BETWEEN_CHECKS = {"cpu": 1, "cuda": 10}
# The first updates allocate memory and build kernels, so an estimate from them alone would mislead.
WARM_UP_STEPS = 10


class Loop:
    def __init__(
        self,
        model: Model,
        updater: Updater,
        epochs: Epochs,
        dev: DevScorer,
        *,
        folder: RunFolder,
        ranks: Ranks,
        stop: StopRequest,
        report: Report,
    ) -> None:
        self.model, self.updater, self.epochs, self.dev = model, updater, epochs, dev
        self.folder, self.ranks, self.stop, self.report = folder, ranks, stop, report
        self.settings = model.spec.settings
        self.progress = load_checkpoint(folder.checkpoint, model.network, updater.optimizer)
        self.best: list[DevResult] | None = None  # known only if this process found the best model
        self._updates: list[list[Lesson]] = []
        self._losses: list[torch.Tensor] = []
        self._clock = self._saved_at = time.monotonic()

    def run(self) -> None:
        """Train to the end, or raise `Stopped` with a checkpoint written."""
        progress = self.progress
        if progress.step:
            log.info("resuming after update %d", progress.step)
        try:
            while progress.evaluation_due or not progress.finished:
                if progress.evaluation_due:
                    self._evaluate()
                else:
                    self._update()
                self.stop.has_advanced = True
                is_check = progress.step % STEPS_BETWEEN_CHECKS[self.updater.device.type] == 0
                if is_check or progress.evaluation_due:
                    self._check()
        except Stopped:
            self.save_checkpoint()
            raise

    def save_checkpoint(self) -> None:
        network, optimizer = self.model.network, self.updater.optimizer
        # The loss is measured before its update, so the last update may have been the one to diverge.
        if not all(weight.sum().isfinite() for weight in network.trained_weights().values()):
            raise self._diverged()
        self.ranks.lead(lambda: save_checkpoint(self.folder.checkpoint, network, optimizer, self.progress))
        self._saved_at = time.monotonic()

    def _update(self) -> None:
        progress, settings = self.progress, self.settings
        if not self._updates:
            self._updates = self.epochs.updates(progress.epoch)
        lessons = self._updates[progress.position]
        self._losses.append(self.updater.update(lessons, progress.step, self._fraction(ahead=0.5)))
        progress.step += 1
        progress.position += 1
        progress.subwords += sum(map(subwords_in, lessons))
        if progress.position == len(self._updates):
            progress.epoch, progress.position, self._updates = progress.epoch + 1, 0, []
        progress.finished = progress.epoch == settings.epochs or progress.step == settings.max_steps
        is_due = progress.step % settings.eval_steps == 0 if settings.eval_steps else progress.position == 0
        progress.evaluation_due = progress.finished or is_due

    def _check(self) -> None:
        """Take in the losses so far, report, and agree among the ranks whether to save or stop."""
        progress = self.progress
        loss = torch.stack(self._losses).sum().item() if self._losses else 0.0
        is_time = time.monotonic() - self._saved_at >= 60 * self.settings.checkpoint_minutes
        votes = self.ranks.gather((loss, is_time))
        progress.loss_sum += sum(loss for loss, _ in votes)
        progress.loss_steps += len(self._losses)
        self._losses.clear()
        if not math.isfinite(progress.loss_sum):
            raise self._diverged()
        progress.update_seconds += self._tick()
        if progress.step > WARM_UP_STEPS:
            self.report(self._fraction(), self._status())
        self.ranks.each(self.stop.check)
        if any(is_time for _, is_time in votes):
            self.save_checkpoint()
            self._tick()

    def _evaluate(self) -> None:
        progress = self.progress
        try:
            results = self.dev.run(self._on_dev_batch)
        except NotFinite as error:
            raise self._diverged() from error
        scores = [result.score for result in results]
        score, loss = mean_score(scores), progress.loss_sum / max(progress.loss_steps, 1)
        progress.evaluations_without_gain += 1
        if progress.best_score is None or score > progress.best_score:
            self.ranks.lead(
                lambda: save_model(self.model, self.folder.model, model_card(self.model.spec, scores))
            )
            progress.best_score, progress.best_step, self.best = score, progress.step, results
            progress.evaluations_without_gain = 0
        self._tick()
        epoch = progress.epoch + progress.position / self._epoch_length()
        record = {
            "step": progress.step,
            "epoch": epoch,
            "seconds": progress.seconds,
            "loss": loss,
            "score": score,
        }
        progress.log.append(record | {"scores": list(map(asdict, scores))})
        self.ranks.lead(lambda: self.folder.write_log(progress.log))
        best = " (best)" * (progress.best_step == progress.step)
        log.info(
            "update %d, epoch %.1f: loss %.4f, mean dev score %.2f%s",
            progress.step,
            epoch,
            loss,
            100 * score,
            best,
        )
        progress.evaluation_due, progress.loss_sum, progress.loss_steps = False, 0.0, 0
        if progress.evaluations_without_gain == self.settings.patience and not progress.finished:
            log.info("stopping early: no gain in %d evaluations", self.settings.patience)
            progress.finished = True

    def _on_dev_batch(self, done: float) -> None:
        self.report(self._fraction(), f"update {self.progress.step}, scoring dev ({done:.0%})")
        self.stop.check()

    def _epoch_length(self) -> int:
        if self.progress.position and not self._updates:
            self._updates = self.epochs.updates(self.progress.epoch)
        return max(len(self._updates), 1)

    def _fraction(self, ahead: float = 0.0) -> float:
        """How much of the run is done, by whichever of its limits is nearer."""
        progress, settings = self.progress, self.settings
        by_epochs = (progress.epoch + (progress.position + ahead) / self._epoch_length()) / settings.epochs
        return max(by_epochs, (progress.step + ahead) / settings.max_steps if settings.max_steps else 0.0)

    def _tick(self) -> float:
        """Count the seconds since the last tick, and return them."""
        before, self._clock = self._clock, time.monotonic()
        self.progress.seconds += self._clock - before
        return self._clock - before

    def _status(self) -> str:
        progress, fraction = self.progress, self._fraction()
        loss = f"loss {progress.loss_sum / progress.loss_steps:.3f}, " if progress.loss_steps else ""
        left = format_duration(progress.seconds * (1 - fraction) / fraction)
        speed = progress.subwords / progress.update_seconds
        return f"update {progress.step}, {loss}{speed:,.0f} subwords/s, about {left} left"

    def _diverged(self) -> NotFinite:
        kept = f"The best model so far is kept in {self.folder.model}. " if self.folder.model.is_dir() else ""
        cause = f"the loss is not finite by update {self.progress.step}."
        return NotFinite(f"{cause} {kept}Start a new run with a lower learning_rate")
