"""`predict` on DISRPT files: each comes back as it was, but for its labels."""

import json
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from disrpt_cli.errors import DisrptError, FileError, UsageError
from disrpt_cli.formats.files import replacing
from disrpt_cli.formats.rels import RelsFile
from disrpt_cli.inputs.datasets import Dataset, file_beside
from disrpt_cli.outputs import Delivery, Job, Report, Source, plan_jobs, refuse_inputs
from disrpt_cli.prediction.predictor import Predictor
from disrpt_cli.prediction.sources import find_sources

if TYPE_CHECKING:
    from disrpt_cli.models.model import Prediction

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class PredictOptions:
    output: str | None = None
    partition: str = "test"
    globs: Sequence[str] = ()
    corpus: str | None = None  # what to treat every input as
    probabilities: Path | None = None
    overwrite: bool = False
    resume: bool = False


def predict_files(
    predictor: Predictor,
    inputs: Sequence[str],
    options: PredictOptions,
    *,
    to_stdout: Callable[[str], None],
    report: Report = lambda *_: None,
) -> None:
    """Predict one file at a time, so that memory does not grow with their number."""
    sources = find_sources(inputs, predictor.any_spec, partition=options.partition, globs=options.globs)
    jobs = _plan(predictor, sources, options)
    delivery = Delivery(jobs, to_stdout)
    with ExitStack() as stack:
        sink = None
        if options.probabilities is not None:
            partial = stack.enter_context(replacing(options.probabilities))
            sink = stack.enter_context(partial.open("a", encoding="utf-8"))
        for number, job in enumerate(jobs):

            def on_batch(done: float, number: int = number, name: str = job.source.path.name) -> None:
                report((number + done) / len(jobs), name)

            with delivery.attempt():
                _predict_file(predictor, job, options.corpus, delivery, sink, on_batch)
    delivery.finish()
    if jobs and not delivery.written:
        raise DisrptError("every input is masked, so nothing was predicted")
    if jobs and jobs[0].target is not None and len(sources) > 1:
        log.info("wrote %d files, such as %s", delivery.written, jobs[0].target)


def _plan(predictor: Predictor, sources: Sequence[Source], options: PredictOptions) -> list[Job]:
    output, overwrite, run = options.output, options.overwrite, predictor.roster.folder.parent
    if output is None and not any(source.named for source in sources) and (run / "run.json").is_file():
        output, overwrite = f"{run}/predictions/", not options.resume
    beside = [file_beside(source.path) for source in sources if predictor.task == "rel"]
    also_read = [*filter(None, beside), *predictor.roster.folder.rglob("*")]
    jobs = plan_jobs(
        sources,
        output,
        overwrite=overwrite,
        resume=options.resume,
        also_read=also_read,
        advice="--overwrite replaces them, and --resume skips them",
    )
    if (probabilities := options.probabilities) is not None:
        if options.resume:
            raise UsageError("--probabilities would lack the files that --resume skips: use one of them")
        if any(job.target and job.target.resolve() == probabilities.resolve() for job in jobs):
            raise UsageError(f"{probabilities} cannot hold both the predictions and their probabilities")
        refuse_inputs([probabilities], [*(source.path for source in sources), *also_read])
    return jobs


def _predict_file(
    predictor: Predictor,
    job: Job,
    corpus: str | None,
    delivery: Delivery,
    sink: TextIO | None,
    on_batch: Callable[[float], None],
) -> None:
    path = job.source.path
    dataset = predictor.read(path, corpus)
    if dataset.wholly_masked:
        cause = "its text is masked. Restore it with the release's process_underscores.py."
        if job.source.named:
            raise FileError(path, cause)
        log.info("skipping %s: %s", path, cause)
        return
    if not any(entry.gold for entry in dataset.entries):
        raise FileError(path, f"has no {'pairs' if dataset.task == 'rel' else 'words'} to predict.")
    if dataset.masked_documents:
        log.warning(
            "%s: %d documents are masked, so their labels are guesses", path, dataset.masked_documents
        )
    predictions = predictor.predict(dataset.items, dataset.corpus, on_batch)
    delivery.write(job, dataset.render([prediction.labels for prediction in predictions]))
    if sink is not None:
        sink.writelines(_probability_lines(dataset, predictions, predictor.spec(dataset.corpus).labels))


def _probability_lines(
    dataset: Dataset, predictions: Sequence["Prediction"], names: Sequence[str]
) -> Iterator[str]:
    """JSON for each word or pair, with its line in the input."""
    file = dataset.file
    numbers = (
        [[row.line] for row in file.rows] if isinstance(file, RelsFile) else [d.lines for d in file.documents]
    )
    for entry, prediction, lines in zip(dataset.entries, predictions, numbers, strict=True):
        for line, label, row in zip(lines, prediction.labels, prediction.probabilities.tolist(), strict=True):
            probabilities = {name: round(value, 6) for name, value in zip(names, row, strict=True)}
            record = {"file": str(file.path), "document": entry.document, "line": line, "label": label}
            yield json.dumps(record | {"probabilities": probabilities}, ensure_ascii=False) + "\n"
