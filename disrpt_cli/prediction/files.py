"""`predict` on files. A DISRPT file comes back as it was, but for its labels."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from disrpt_cli.errors import DisrptError, FileError, UsageError
from disrpt_cli.formats.files import replacing
from disrpt_cli.formats.rels import RelsFile
from disrpt_cli.formats.text import STDIN
from disrpt_cli.inputs.datasets import Dataset, file_beside
from disrpt_cli.outputs import Delivery, Job, Report, Source, plan_jobs, refuse_inputs
from disrpt_cli.prediction.predictor import Predictor
from disrpt_cli.prediction.rendering import SUFFIXES, TextFormat, probability_line
from disrpt_cli.prediction.sources import PredictOptions, find_sources
from disrpt_cli.prediction.text_files import predict_texts

if TYPE_CHECKING:
    from disrpt_cli.models.model import Prediction

log = logging.getLogger(__name__)


def predict_files(
    predictor: Predictor,
    inputs: Sequence[str],
    options: PredictOptions,
    *,
    to_stdout: Callable[[str], object],
    report: Report = lambda *_: None,
) -> None:
    """Hold one DISRPT file or one pool of texts at a time, however many there are."""
    sources = find_sources(inputs, predictor.any_spec, options)
    jobs = _plan(predictor, sources, options)
    delivery = Delivery(jobs, to_stdout)
    with ExitStack() as stack:
        sink = None
        if options.probabilities is not None:
            partial = stack.enter_context(replacing(options.probabilities))
            sink = stack.enter_context(partial.open("a", encoding="utf-8"))
        files, texts = ([job for job in jobs if job.source.raw == raw] for raw in (False, True))
        for number, job in enumerate(files):

            def on_batch(done: float, number: int = number, name: str = job.source.path.name) -> None:
                report((number + done) / len(jobs), name)

            lines: Iterable[str] = ()
            with delivery.attempt():
                lines = _predict_file(predictor, job, options.corpus, delivery, on_batch)
            # Outside the attempt: if this fails, the one file of probabilities must not be published.
            if sink is not None:
                sink.writelines(lines)
        predict_texts(
            predictor,
            texts,
            corpus=options.corpus,
            format=options.format or _implied_format(texts),
            delivery=delivery,
            sink=sink,
            report=lambda done, name: report((len(files) + done * len(texts)) / len(jobs), name),
        )
    delivery.finish()
    # A masked file has no output, so it is all that `--resume` finds left of a finished job.
    if not delivery.written and not (options.resume and len(jobs) < len(sources)):
        raise DisrptError("every input is masked, so nothing was predicted")
    if delivery.last_target is not None and not (len(sources) == 1 and sources[0].named):
        log.info("wrote %d files, such as %s", delivery.written, delivery.last_target)


def _implied_format(jobs: Sequence[Job]) -> TextFormat:
    """That of the output's name, as in `-o units.jsonl`."""
    suffix = jobs[0].target.suffix.lower() if jobs and jobs[0].target else None
    return next((format for format, its_suffix in SUFFIXES.items() if its_suffix == suffix), "text")


def _plan(predictor: Predictor, sources: Sequence[Source], options: PredictOptions) -> list[Job]:
    output, overwrite, run = options.output, options.overwrite, predictor.run
    is_release = not any(source.named or source.raw for source in sources)
    if output is None and is_release and run is not None:
        output, overwrite = f"{run}/predictions/", not options.resume
    beside = [file_beside(source.path) for source in sources if predictor.task == "rel"]
    also_read = [*filter(None, beside), *predictor.roster.folder.rglob("*")]
    if any(source.path is STDIN for source in sources):
        also_read.append(Path("/dev/stdin"))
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
        if probabilities.resolve() in (job.target and job.target.resolve() for job in jobs):
            raise UsageError(f"{probabilities} cannot hold both the predictions and their probabilities")
        refuse_inputs([probabilities], [*(source.path for source in sources), *also_read])
    return jobs


def _predict_file(
    predictor: Predictor,
    job: Job,
    corpus: str | None,
    delivery: Delivery,
    on_batch: Callable[[float], None],
) -> Iterable[str]:
    """Returns the lines for `--probabilities`, which are made only if they are read."""
    path = job.source.path
    dataset = predictor.read(path, corpus)
    if dataset.wholly_masked:
        cause = "its text is masked. Restore it with the release's process_underscores.py."
        if job.source.named:
            raise FileError(path, cause)
        log.info("skipping %s: %s", path, cause)
        return ()
    if not any(entry.gold for entry in dataset.entries):
        raise FileError(path, f"has no {'pairs' if dataset.task == 'rel' else 'words'} to predict.")
    if dataset.masked_documents:
        log.warning(
            "%s: %d documents are masked, so their labels are guesses", path, dataset.masked_documents
        )
    predictions = predictor.predict(dataset.items, dataset.corpus, on_batch)
    delivery.write(job, dataset.render([prediction.labels for prediction in predictions]))
    return _probability_lines(dataset, predictions, predictor.spec(dataset.corpus).labels)


def _probability_lines(
    dataset: Dataset, predictions: Sequence["Prediction"], names: Sequence[str]
) -> Iterator[str]:
    """JSON for each word or pair, with its line in the input."""
    file = dataset.file
    if isinstance(file, RelsFile):
        places = [(row.document, [row.line]) for row in file.rows]
    else:
        places = [(document.id, document.lines) for document in file.documents]
    for (document, lines), prediction in zip(places, predictions, strict=True):
        for line, label, row in zip(lines, prediction.labels, prediction.probabilities.tolist(), strict=True):
            yield probability_line(file.path, {"document": document, "line": line}, label, names, row)
