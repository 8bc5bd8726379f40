"""Score a prediction against its gold, or a folder of predictions against a release."""

import logging
from collections import defaultdict
from pathlib import Path

from disrpt_cli.errors import DisrptError, FileError, UsageError, near_matches
from disrpt_cli.formats.corpora import KINDS, Task, data_files, data_folder, framework_task, name_parts
from disrpt_cli.formats.files import read_text
from disrpt_cli.formats.labels import LabelMap, read_label_map
from disrpt_cli.formats.rels import parse_rels
from disrpt_cli.formats.tokens import parse_tokens
from disrpt_cli.scoring.relations import score_relations
from disrpt_cli.scoring.results import Evaluation, FileScore
from disrpt_cli.scoring.words import NOUNS, score_words

log = logging.getLogger(__name__)


class OtherTask(FileError):
    """The gold is annotated for another task than the one asked for."""


def evaluate(
    pred: Path | str,
    gold: Path | str,
    *,
    task: Task | None = None,
    no_boundaries: bool = False,
    rel_types: bool = False,
    label_map: LabelMap | Path | str | None = None,
) -> Evaluation:
    """Score two files, or the files that two folders have in common by name.

    A fault in two files is raised. In folders, it is kept in `failures`, and the other files are scored.
    """
    label_map = _loaded(label_map)
    pred, gold = (data_folder(path) if str(path) == "sample" else Path(path) for path in (pred, gold))
    for path in (pred, gold):
        if not path.exists():
            raise FileError(path, "no such file or folder.")
    if not (pred.is_dir() or gold.is_dir()):
        score = score_files(pred, gold, task=task, no_boundaries=no_boundaries, label_map=label_map)
        return _of_two_files(score, no_boundaries, rel_types)
    return _evaluate_folders(pred, gold, task, no_boundaries, rel_types, label_map)


def evaluate_texts(
    pred: str,
    gold: str,
    *,
    task: Task | None = None,
    no_boundaries: bool = False,
    rel_types: bool = False,
    label_map: LabelMap | Path | str | None = None,
) -> Evaluation:
    """Score the contents of two files, as the official scorer's -s does."""
    if task is None:
        raise UsageError("Text has no file name to show its format: give the task.")
    names, label_map = (Path("pred"), Path("gold")), _loaded(label_map)
    score = score_files(
        *names, task=task, no_boundaries=no_boundaries, label_map=label_map, texts=(pred, gold)
    )
    return _of_two_files(score, no_boundaries, rel_types)


def score_files(
    pred: Path,
    gold: Path,
    *,
    task: Task | None = None,
    no_boundaries: bool = False,
    label_map: LabelMap | None = None,
    texts: tuple[str, str] | None = None,
) -> FileScore:
    """Score one file against another. Given their `texts`, the paths only name them."""
    kinds = {name_parts(path).kind for path in (pred, gold)} - {None}
    if no_boundaries and "tok" in kinds:
        raise UsageError("-nb leaves out sentence starts, and a .tok file has no sentences. Use the .conllu.")
    is_rels = _holds_relations(pred, gold, kinds, task)
    pred_text, gold_text = texts or (read_text(pred), read_text(gold))
    if is_rels:
        gold_rows = parse_rels(gold_text, gold)
        return score_relations(parse_rels(pred_text, pred), gold_rows, label_map)
    assert task != "rel"
    gold_words = parse_tokens(gold_text, gold, task)
    if gold_words.task is None:
        raise FileError(
            gold, "the gold has no labels: expected Seg=B-seg or Conn=B-conn in the tenth column."
        )
    if task not in (None, gold_words.task):
        raise OtherTask(gold, f"the gold has {NOUNS[gold_words.task]} labels, but the task is {task}.")
    task = gold_words.task
    pred_words = parse_tokens(pred_text, pred, task)
    return score_words(pred_words, gold_words, task, no_boundaries=no_boundaries and task == "seg")


def prediction_files(path: Path) -> list[Path]:
    """The DISRPT files at any depth of a folder; of a run, those in its predictions/."""
    if not path.is_dir():
        return [path]
    folder = path / "predictions" if (path / "predictions").is_dir() else path
    found = (file for file in folder.rglob("*") if file.suffix.lower() in KINDS and not file.is_dir())
    return sorted(
        file for file in found if not any(p.startswith(".") for p in file.relative_to(folder).parts)
    )


def _loaded(label_map: LabelMap | Path | str | None) -> LabelMap | None:
    return read_label_map(label_map) if isinstance(label_map, Path | str) else label_map


def _of_two_files(score: FileScore, no_boundaries: bool, rel_types: bool) -> Evaluation:
    if no_boundaries and score.task != "seg":
        log.warning("-nb has no effect: it applies to segments only.")
    if rel_types and not score.by_type():
        log.warning("-rt has no effect: %s gives no relation types.", score.gold_path)
    return Evaluation([score], no_boundaries=no_boundaries, rel_types=rel_types)


def _holds_relations(pred: Path, gold: Path, kinds: set[str | None], task: Task | None) -> bool:
    """A file with another extension, or a pipe, is taken to be of the same kind as its partner."""
    if not kinds and task is None:
        raise FileError(gold, "expected a name that ends in .conllu, .conll, .tok or .rels, or else --task.")
    if "rels" in kinds and len(kinds) > 1:
        raise FileError(pred, f"cannot be scored against {gold}: only one of them is a .rels file.")
    is_rels = "rels" in kinds if kinds else task == "rel"
    if task is not None and is_rels != (task == "rel"):
        raise OtherTask(gold, f"holds {'relations' if is_rels else 'words'}, but the task is {task}.")
    return is_rels


def _evaluate_folders(
    pred: Path,
    gold: Path,
    task: Task | None,
    no_boundaries: bool,
    rel_types: bool,
    label_map: LabelMap | None,
) -> Evaluation:
    golds = data_files(gold) if gold.is_dir() else [gold]
    pairs, without_gold = _match(prediction_files(pred), golds, pred, gold)
    if no_boundaries:
        pairs = _without_plain(pairs)
    scores, failures = [], []
    for gold_file, candidates in pairs.items():
        try:
            if len(candidates) > 1:
                raise FileError(
                    candidates[1], f"{candidates[0]} is for the same gold file. Keep one of them."
                )
            scores.append(
                score_files(
                    candidates[0], gold_file, task=task, no_boundaries=no_boundaries, label_map=label_map
                )
            )
        except OtherTask:
            continue
        except FileError as error:
            failures.append(error)
    if not scores and not failures:
        raise DisrptError(f"{pred} holds no prediction for the task {task}.")
    missing = _unpredicted([file for file in golds if file not in pairs], scores)
    if missing and pred.is_dir():
        names = ", ".join(file.name for file in missing[:3]) + (", ..." if len(missing) > 3 else "")
        log.info("No prediction for %d gold file(s): %s", len(missing), names)
    return Evaluation(scores, True, no_boundaries, rel_types, failures, without_gold, missing)


def _match(
    preds: list[Path], golds: list[Path], pred: Path, gold: Path
) -> tuple[dict[Path, list[Path]], list[Path]]:
    """The predictions for each gold file, and those that have none."""
    named = defaultdict(list)
    for file in golds:
        named[_name(file)].append(file)
    pairs: dict[Path, list[Path]] = defaultdict(list)
    without_gold: list[Path] = []
    for file in preds:
        found = named.get(_name(file), [])
        if len(found) > 1:  # as when each corpus's folder holds a bare dev.conllu
            found = [other for other in found if other.parent.name == file.parent.name] or found
        if len(found) > 1:
            raise FileError(file, f"both {found[0]} and {found[1]} could be its gold. Name one folder.")
        (pairs[found[0]] if found else without_gold).append(file)
    if not preds:
        raise FileError(pred, "holds no .conllu, .conll, .tok or .rels file.")
    if not pairs:
        hint = near_matches(preds[0].name, [file.name for file in golds])
        raise DisrptError(f"No file in {gold} has the name of a prediction, such as {preds[0].name}.{hint}")
    for file in without_gold if gold.is_dir() else ():
        log.warning("%s: not scored, as %s has no file of that name.", file, gold)
    return dict(pairs), without_gold


def _name(path: Path) -> tuple[str, str | None]:
    return path.stem.lower(), name_parts(path).kind


def _without_plain(pairs: dict[Path, list[Path]]) -> dict[Path, list[Path]]:
    """If there are only .tok files they stay, to be refused."""
    kept = {gold: preds for gold, preds in pairs.items() if name_parts(gold).kind != "tok"} or pairs
    if len(kept) < len(pairs):
        log.warning("-nb leaves out %d .tok file(s), which have no sentences.", len(pairs) - len(kept))
    return kept


def _unpredicted(golds: list[Path], scores: list[FileScore]) -> list[Path]:
    """The gold files that would have had a row in a table, going by their names alone."""
    tasks = defaultdict(set)
    for score in scores:
        tasks[name_parts(score.gold_path)[1:]].add(score.task)
    return [
        file
        for file in golds
        if (scored := tasks.get((name := name_parts(file))[1:]))
        and (name.kind == "rels" or framework_task(name.corpus) in (None, *scored))
    ]
