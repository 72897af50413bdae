"""Many clips: more jobs against one, and the Growth paper's sweep over the number of videos."""

import kinetrace
from kinetrace.recognizer import DEFAULT_METHOD

from ..results import Row
from .fresh import in_fresh_process, load_rgb, train_growth
from .inputs import Inputs, jhmdb_clips
from .timing import OURS, Race, measure


def jobs(inputs: Inputs) -> list[Row]:
    clips = jhmdb_clips(inputs.plan.dataset_clips)
    recognizer = kinetrace.Recognizer  # the import is not timed

    def extract(count: int) -> None:
        for record in recognizer(DEFAULT_METHOD, jobs=count, cache=False).extract(clips):
            if isinstance(record, kinetrace.KinetraceError):
                raise record

    return [
        {
            "method": DEFAULT_METHOD,
            "clips": len(clips),
            "threads": row["threads"],
            "seconds": row["seconds"],
            "runs": row["runs"],
        }
        for row in measure(Race(len(clips), {OURS: extract}), inputs.plan.repeats)
    ]


def sweep(inputs: Inputs) -> list[Row]:
    counts = inputs.plan.sweep
    clips = jhmdb_clips(counts[-1])
    loading, growth = (in_fresh_process(job, clips, counts) for job in (load_rgb, train_growth))
    return [
        {"videos": count, "rgb": rgb, "growth": ours}
        for count, rgb, ours in zip(counts, loading, growth, strict=True)
    ]
