"""`kinetrace evaluate`."""

import json
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from kinetrace.cli import options
from kinetrace.cli.settings import comma_list, parse_settings, share_settings
from kinetrace.cli.tables import predictions_csv, say_comparison, say_evaluation
from kinetrace.cli.terminal import finish_batch, progress_bars, say, say_notes, warn
from kinetrace.errors import InputError
from kinetrace.files import BOM, CheckedRows, Kind, check_apart, check_output, write_output
from kinetrace.report import write_report


def evaluate(
    source: options.DatasetPath,
    methods: options.Methods = None,
    groups: options.Groups = None,
    columns: options.Columns = None,
    fps: options.Fps = None,
    folds: Annotated[
        str | None,
        Option(
            metavar="N|each",
            help="How many folds, or `each` for a fold for each group. "
            "Default: `each` for up to ten groups, otherwise 5.",
        ),
    ] = None,
    splits: Annotated[
        Path | None, Option(metavar="DIR", help="Use the HMDB, JHMDB or UCF-101 split files here.")
    ] = None,
    random_splits: Annotated[
        bool,
        Option(
            "--random-splits", help="Shuffle clips into folds, though one person is on both sides."
        ),
    ] = False,
    predictions: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Write each clip's prediction here.")
    ] = None,
    report: options.Report = None,
    as_json: options.Json = False,
    assignments: options.Settings = None,
    recipe: options.Recipe = None,
    encoder: options.Encoder = None,
    device: options.Device = "auto",
    jobs: options.Jobs = None,
    seed: options.Seed = 0,
    no_cache: options.NoCache = False,
    cluster: options.Cluster = None,
) -> None:
    """Measure accuracy on people that training did not see.

    It trains a model for each fold, and saves none. Repeat --method to compare methods.
    """
    from kinetrace import evaluation
    from kinetrace.methods import DEFAULT_METHOD

    settings = parse_settings(assignments or (), recipe=recipe, encoder=encoder)
    names = [name for text in methods or [DEFAULT_METHOD] for name in comma_list(text) or [text]]
    recognizers = [
        options.new_recognizer(name, jobs, seed, not no_cache, own, device)
        for name, own in zip(names, share_settings(settings, names), strict=True)
    ]
    dataset = options.open_dataset(source, columns, fps)
    for output, kind in ((predictions, Kind.PREDICTIONS), (report, Kind.REPORT)):
        if output:
            check_output(output, kind, [source, *(clip.path for clip in dataset.clips)])
    check_apart(predictions, report)
    split: dict[str, Any] = {
        "groups": groups,
        "folds": _fold_count(folds),
        "splits": splits,
        "random_splits": random_splits,
    }
    cluster = options.checked_cluster(cluster)
    recognizers = [recognizer.set_params(cluster=cluster) for recognizer in recognizers]
    result: evaluation.Evaluation | evaluation.Comparison
    with progress_bars() as progress:
        if len(recognizers) > 1:
            result = evaluation.compare(dataset, recognizers, **split, progress=progress)
            each = result.evaluations
        else:
            result = evaluation.evaluate(dataset, recognizers[0], **split, progress=progress)
            result = replace(result, peak_memory_bytes=evaluation.peak_memory())
            each = [result]
    for lost in each[0].left_out:
        warn(f"error: {lost.cause}")
    say_notes(result.notes)
    with ExitStack() as later:  # whichever of the outputs fails, the others still get the result
        if report:
            later.callback(write_report, report, result, title=source.resolve().name)
        if predictions:
            later.callback(_write_predictions, predictions, predictions_csv(each))
        if as_json:
            say(json.dumps(result.to_dict()))
        elif isinstance(result, evaluation.Comparison):
            say_comparison(result)
        else:
            say_evaluation(result)
    finish_batch(len(each[0].left_out), len(dataset))


def _write_predictions(path: Path, table: bytes) -> None:
    lines = map(CheckedRows(), table.decode("utf-8-sig").splitlines())
    with write_output(path, Kind.PREDICTIONS) as file:
        file.write((BOM + "".join(f"{line}\r\n" for line in lines)).encode())


def _fold_count(text: str | None) -> int | Literal["each"] | None:
    if text is None:
        return None
    if text.lower() == "each":
        return "each"
    if not text.isdecimal():
        raise InputError(f"--folds takes a number or 'each', not '{text}'")
    return int(text)
