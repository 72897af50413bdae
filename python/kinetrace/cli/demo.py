"""`kinetrace demo`."""

import itertools
import os
import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

from kinetrace.cli import options
from kinetrace.cli.scores import say_evaluation
from kinetrace.cli.terminal import finish_batch, progress_bars, say, warn
from kinetrace.files import Kind, ScratchFolder, check_apart, check_output


def demo(
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Keep the clips, the model and a report here.")
    ] = None,
    report: options.Report = None,
    method: options.Method = None,
    jobs: options.Jobs = None,
    seed: options.Seed = 0,
    no_cache: options.NoCache = False,
) -> None:
    """Train and evaluate on rendered clips. Needs no download."""
    from kinetrace import evaluation, synthetic
    from kinetrace.report import write_report

    recognizer = options.new_recognizer(method, jobs, seed, cache=False)
    if report:
        check_output(report, Kind.REPORT)
    if out:
        kept_clips, model_file, kept_report = _free_names(out)
        report = report or kept_report
        check_output(model_file, Kind.MODEL)
        check_apart(report, model_file, kept_clips)
        out.mkdir(parents=True, exist_ok=True)
    with ScratchFolder(out) as scratch:
        clips = Path(scratch, "clips")
        recognizer.set_params(cache=False if no_cache else Path(scratch, "cache"))
        total = synthetic.clip_count()
        with progress_bars() as progress:
            rendered = progress("Rendering clips", total)
            synthetic.write_dataset(clips, seed=seed, jobs=jobs, progress=rendered)
            result = evaluation.evaluate(clips, recognizer, progress=progress)
            if out:
                evaluation.train(clips, recognizer, progress=progress).model.save(model_file)
            if report:
                write_report(report, result, title="the demo's synthetic clips")
            if out:
                clips.rename(kept_clips)

    say(f"Rendered {total} synthetic clips. Each is tested by a model that never saw its figure.")
    say_evaluation(result)
    say("The clips are synthetic: this shows that kinetrace works, not its accuracy on real video.")
    if out:
        say(f"The clips are in {kept_clips}, and a model trained on all of them is {model_file}")
        say(f"Next: {shlex.join(['kinetrace', 'predict', str(model_file), str(kept_clips)])}")
    else:
        say("Next: kinetrace evaluate FOLDER, with your own clips in one subfolder a class")
    if report:
        say(f"The report, to open in a browser, is {report}")
    for lost in result.left_out:
        warn(f"error: {lost.cause}")
    finish_batch(len(result.left_out), total)


def _free_names(folder: Path) -> tuple[Path, Path, Path]:
    """`clips`, `model.ktm` and `report.html`, numbered if the folder has any of them already."""
    marks = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    choices = (
        (folder / f"clips{mark}", folder / f"model{mark}.ktm", folder / f"report{mark}.html")
        for mark in marks
    )
    return next(paths for paths in choices if not any(map(os.path.lexists, paths)))
