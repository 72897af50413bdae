"""One subject's marked frames become events: shots > windows > actions > events."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Self

import numpy as np
from numpy.typing import NDArray

from kinetrace.errors import InputError
from kinetrace.measures.base import MAX_WORKING_BYTES, Meter
from kinetrace.measures.subject import SubjectMeter
from kinetrace.recognizer import Model
from kinetrace.results import MOVEMENT, UNKNOWN, Box, Event, Prediction, WindowScores
from kinetrace.scanning.activity import MarkedFrame
from kinetrace.scanning.announcer import Announcer
from kinetrace.scanning.selection import Zone
from kinetrace.tracking import Subject
from kinetrace.video.clip import Pixels
from kinetrace.video.views import View

# A window is this many steps long, and moves on one step at a time.
_STEPS = 5
# One odd window must not outvote those around it.
_MOST_FAMILIARITY = 3.0
# In windows: by how much a change of action must explain the scores better. A change to unknown
# costs double, as the windows that straddle a change are like neither action.
_CHANGE_COST = 0.4
# In such costs: the lead with which another action ends the event before it at once.
_DECISIVE = 0.5
# A part of a shot must be this unlike the classes to be set apart as unknown.
_EVEN_ODDS = 0.2
# In windows: how long a resident may move like no class before that stretch is let go. A tree
# moves for ever, and its frames would be kept for an event that never comes.
_PATIENCE = 5
# In seconds: the part of a shot's first window that is judged early, to announce the event. It is
# judged again whenever it has grown by the factor.
_FIRST_GLANCE, _GLANCE_FACTOR = 0.95, 1.4
# A window's last seconds are judged by themselves if it gives the event less than this share of
# its mean score, and begin another event if they give that this probability.
_TAIL, _DOUBT, _PLAIN = 1.3, 0.85, 0.7
# In seconds: how often the events are foreseen between two windows.
_TICK = 0.19
_INSTANT = 1e-6


@dataclass(frozen=True)
class ScanSettings:
    """Checked arguments of `Scanner`, which all subjects share."""

    model: Model | None
    window: float
    """Infinite without a model."""
    min_duration: float
    pause: float
    min_area: float | None
    nearest: bool
    updates: bool
    zones: Sequence[Zone]
    on_window: Callable[[WindowScores], object] | None
    on_frame: Callable[[View, list[Subject]], object] | None
    on_look: Callable[[int | None, float, Pixels], object] | None
    on_pass_over: Callable[[float], object]
    """Is told the seconds of a resident's movement that give no event."""
    on_peak: Callable[[View], object]
    """Is shown the frame at the peak of each event, foreseen or finished."""


@dataclass(slots=True, eq=False)
class Span:
    """A stretch of time. What is known of it is kept as sums, so spans join in fixed memory."""

    start: float
    end: float
    wall_start: datetime | None
    frames: int
    moving: float
    """The seconds in which something moved."""
    peak: tuple[float, View, Box | None]
    """The greatest share of the picture that moved, its frame, and where the subject then was."""
    arrived: bool
    """False for a resident, which may be a tree or a screen."""
    zones: frozenset[str]
    activity: float
    judged: float = 0.0
    """The seconds that the model has judged. The next three are sums over those."""
    probabilities: NDArray[np.float64] | float = 0.0
    odds: float = 0.0
    """Of the exponential of the familiarity, so a mean under one is unknown. An action's start and
    end are unlike most training clips, and on this scale its best windows count the most."""
    familiarity: float = 0.0
    top: NDArray[np.float64] | float = 0.0
    """The highest probability of each class in any window."""

    @classmethod
    def of(cls, frame: MarkedFrame) -> Self:
        moving = frame.end - frame.start if frame.amount else 0.0
        box, arrived = (frame.subject.box, frame.subject.arrived) if frame.subject else (None, True)
        peak, activity = (frame.amount, frame.view, box), frame.amount * moving
        wall = frame.view.wall
        return cls(frame.start, frame.end, wall, 1, moving, peak, arrived, frame.zones, activity)

    @property
    def seconds(self) -> float:
        return self.end - self.start

    @property
    def counts(self) -> bool:
        """A resident's movement is an event only if a model recognises it. Its best windows are
        not favoured, as a screen or a flag looks like some class now and then."""
        return self.arrived or (self.judged > 0 and self.familiarity >= 0)

    @property
    def is_familiar(self) -> bool:
        return self.odds >= self.judged > 0

    def scored(self, prediction: Prediction) -> Self:
        familiarity = min(prediction.familiarity, _MOST_FAMILIARITY)
        return replace(
            self,
            judged=self.seconds,
            probabilities=self.seconds * prediction.probabilities,
            odds=self.seconds * math.exp(familiarity),
            familiarity=self.seconds * familiarity,
            top=prediction.probabilities,
        )

    def __add__(self, later: "Span") -> "Span":
        return Span(
            self.start,
            later.end,
            self.wall_start,
            self.frames + later.frames,
            self.moving + later.moving,
            self.peak if self.peak[0] > later.peak[0] else later.peak,
            self.arrived or later.arrived,
            self.zones | later.zones,
            self.activity + later.activity,
            self.judged + later.judged,
            self.probabilities + later.probabilities,
            self.odds + later.odds,
            self.familiarity + later.familiarity,
            np.maximum(self.top, later.top) if later.judged else self.top,
        )

    def label(self, settings: ScanSettings) -> str:
        if settings.model is None:
            return MOVEMENT
        if self.is_familiar or (self.judged and settings.nearest):
            return str(settings.model.classes[int(np.argmax(self.probabilities))])
        return UNKNOWN

    def event(self, settings: ScanSettings, track: int | None) -> Event:
        scores, nearest, score, top = {}, None, 0.0, 0.0
        if settings.model is None:
            score = top = min(self.moving / self.seconds, 1.0)
        elif self.judged:
            means = np.minimum(np.divide(self.probabilities, self.judged), 1.0).tolist()
            scores = dict(zip(map(str, settings.model.classes), means, strict=True))
            best = int(np.argmax(self.probabilities))
            nearest, score, top = list(scores)[best], means[best], float(np.take(self.top, best))
        _, view, box = self.peak
        start, end, peak = (round(time, 6) for time in (self.start, self.end, view.time))
        return Event(
            start,
            end,
            self.label(settings),
            score,
            peak,
            self.wall_start,
            nearest,
            track,
            box and Box(*(round(value, 1) for value in box)),
            scores=scores,
            zones=tuple(zone.name for zone in settings.zones if zone.name in self.zones),
            activity=round(self.activity, 6),
            top_score=min(max(top, score), 1.0),
        )


class Labeller:
    """Follows one subject, and gives the messages of its events. Without a model the events are
    its movement. An event starts once it is foreseen: it would be one if the movement ended now.

    Delay: that of its stages, which a still frame flushes. So an event ends once the subject has
    been still for `pause`, or one to two and a half windows after another action begins.
    """

    def __init__(self, settings: ScanSettings, start: float, track: int | None = None) -> None:
        """Without a track, the subject is the whole picture."""
        self._settings, self._track = settings, track
        self._joiner, self._announcer = _EventJoiner(settings, start), Announcer()
        self._shot: tuple[_SlidingWindow, _Viterbi] | None = None
        self._foreseen_at = -math.inf

    @property
    def pending_since(self) -> float:
        """No event that is still to come starts before this time."""
        return self._joiner.pending_since

    def push(self, frame: MarkedFrame | None) -> list[Event]:
        """None is a cut, which no window spans."""
        if frame is None:
            return self._announce(self._end_shot()) if self._shot else []
        if not frame.active:
            return self.flush(still_until=frame.end)
        if self._settings.model is None:
            scored, finished = [], self._joiner.push([(0, Span.of(frame))])
        else:
            window, viterbi = self._shot = self._shot or (
                _SlidingWindow(self._settings, self._track),
                _Viterbi(_CHANGE_COST * self._settings.window),
            )
            scored = window.push(frame)
            finished = self._joiner.push(viterbi.push(scored))
            if scored:
                finished += self._hasten(window, viterbi)
        due = self._settings.updates and frame.start - self._foreseen_at >= _TICK
        if not (scored or finished or due):
            return []
        self._foreseen_at = frame.start
        return self._announce(finished)

    def flush(self, still_until: float = math.inf) -> list[Event]:
        """Ends the movement. An event that movement after `still_until` could join stays open."""
        waiting = self._shot or self._joiner.is_open
        finished = self._end_shot() + self._joiner.flush(still_until)
        return self._announce(finished) if waiting else []

    def _end_shot(self) -> list[Span]:
        if self._shot is None:
            return []
        window, viterbi = self._shot
        decided, self._shot = viterbi.push(window.flush()) + viterbi.flush(), None
        return self._joiner.push(decided) + self._joiner.end_action()

    def _hasten(self, window: "_SlidingWindow", viterbi: "_Viterbi") -> list[Span]:
        """Ends an event without the usual wait if another action has plainly taken its place."""
        held = window.held()
        foreseen = self._joiner.foresee(viterbi.foresee(held))
        if len(foreseen) < 2 or not (foreseen[-1].is_familiar and viterbi.is_decisive(held)):
            return []
        return self._joiner.push(viterbi.flush(held)) + self._joiner.part()

    def _announce(self, finished: list[Span]) -> list[Event]:
        """Ids are given in the same way without `updates`, and the scanner drops the starts."""
        undecided = self._shot[1].foresee(self._shot[0].held()) if self._shot else []
        messages = [each for span in finished for each in self._announcer.finish(self._event(span))]
        foreseen, settled = self._joiner.foresee(undecided), self._joiner.settled + _INSTANT
        if self._settings.updates and self._shot and foreseen:
            foreseen += self._shot[0].successor(foreseen[-1])
        messages += self._announcer.foresee(map(self._event, foreseen), settled)
        self._announcer.forget(self.pending_since)
        return messages

    def _event(self, span: Span) -> Event:
        self._settings.on_peak(span.peak[1])
        return span.event(self._settings, self._track)


class _SlidingWindow:
    """Divides one shot into steps, and gives each with the scores of the window centred on it.
    Steps near an end take the nearest window's, and a short shot is one window.

    Delay: half a window, and a whole one at first.
    """

    def __init__(self, settings: ScanSettings, track: int | None) -> None:
        assert settings.model
        self._settings, self._model, self._track = settings, settings.model, track
        self._meters: Sequence[Meter | SubjectMeter] = (
            self._model.meters() if track is None else [self._model.subject_meter()]
        )
        self._steps: deque[Span] = deque(maxlen=_STEPS)  # the last is still being filled
        self._waiting = 0  # how many of those have not been given
        self._start, self._step_number = math.inf, -1.0
        self._latest: Prediction | None = None
        self._tail: Span | None = None  # the end of the latest window, once judged by itself
        self._glance = _FIRST_GLANCE if settings.updates else math.inf

    def push(self, frame: MarkedFrame) -> list[Span]:
        self._start = min(self._start, frame.start)
        number = (frame.start - self._start + _INSTANT) // (self._settings.window / _STEPS)
        if number == self._step_number:
            self._measure(frame)
            self._steps[-1] += Span.of(frame)
            return []
        scored = self._score(hold=_STEPS // 2) if len(self._steps) == _STEPS else []
        self._measure(frame)
        self._steps.append(Span.of(frame))
        self._step_number, self._waiting = number, self._waiting + 1
        for meter in self._meters:
            meter.forget(self._steps[0].start)
        return scored

    def flush(self) -> list[Span]:
        """A single frame has no motion, and is given without scores."""
        return self._score(hold=0) if self._frame_count() > 1 else list(self._steps)

    def held(self) -> list[Span]:
        """The steps that wait, with the latest scores. Before the first window is whole, those
        are of the part that there is. The step that is being filled has none."""
        seconds = self._steps[-1].end - self._start
        if seconds >= self._glance and self._frame_count() > 1:
            self._latest, self._glance = self._judge(), _GLANCE_FACTOR * seconds
        if self._latest is None:
            return []
        *full, last = list(self._steps)[-self._waiting :]
        return (
            [*(step.scored(self._latest) for step in full), last]
            if full
            else [last.scored(self._latest)]
        )

    def successor(self, event: Span) -> list[Span]:
        """Another action that has plainly begun. A lively action rules a window until it has all
        but left it, so once the event's score falls, the window's end is judged by itself."""
        label = int(np.argmax(event.probabilities))
        if not (self._latest and self._glance == math.inf and event.judged):
            return []
        usual = np.take(event.probabilities, label) / event.judged
        if self._latest.probabilities[label] >= _DOUBT * usual:
            return []
        if self._tail is None:
            *earlier, last, _ = self._steps
            first, *rest = *(step for step in earlier if last.end - step.start < _TAIL), last
            tail = sum(rest, first)
            self._tail = tail.scored(self._judge(tail.start)) if tail.frames > 1 else tail
        tail = self._tail
        other = np.argmax(tail.probabilities) != label and np.max(tail.top) >= _PLAIN
        return (
            [tail]
            if other and tail.is_familiar and tail.seconds >= self._settings.min_duration
            else []
        )

    def _judge(self, start: float = -math.inf) -> Prediction:
        windows = [meter.window(start) for meter in self._meters]
        return self._model.judge({name: array for each in windows for name, array in each.items()})

    def _frame_count(self) -> int:
        return sum(step.frames for step in self._steps)

    def _measure(self, frame: MarkedFrame) -> None:
        for meter in self._meters:
            if isinstance(meter, SubjectMeter):
                assert frame.subject
                meter.look(frame.view, frame.subject, frame.others)
                continue
            pixels = frame.view.pixels(meter.shape(frame.view.size), meter.color)
            if self._frame_count() * meter.held_bytes(pixels) > MAX_WORKING_BYTES:
                raise InputError(
                    f"a window of this model's frames takes over {MAX_WORKING_BYTES >> 30} GiB; "
                    "give a shorter window, or train with a smaller size or fps"
                )
            meter.push(pixels, frame.start)
            if self._settings.on_look and meter is self._meters[0]:
                self._settings.on_look(None, frame.start, pixels)

    def _score(self, hold: int) -> list[Span]:
        """Judges the window, and gives the waiting steps but for the last `hold`."""
        steps = list(self._steps)
        prediction = self._latest = self._judge()
        self._glance, self._tail = math.inf, None
        if (on_look := self._settings.on_look) and isinstance(self._meters[0], SubjectMeter):
            for time, pixels in self._meters[0].seen:
                on_look(self._track, time, pixels)
        if self._settings.on_window:
            self._settings.on_window(self._describe(prediction))
        due, self._waiting = steps[len(steps) - self._waiting : len(steps) - hold], hold
        return [step.scored(prediction) for step in due]

    def _describe(self, prediction: Prediction) -> WindowScores:
        start, end = round(self._steps[0].start, 6), round(self._steps[-1].end, 6)
        nearest, classes = str(prediction.nearest), map(str, self._model.classes)
        label = nearest if self._settings.nearest else str(prediction.label)
        scores = dict(zip(classes, prediction.probabilities.tolist(), strict=True))
        return WindowScores(start, end, label, nearest, scores, prediction.familiarity, self._track)


class _Viterbi:
    """Gives each step of one shot with its state: a class's number or, last, none of them.

    Delay: one window.
    """

    def __init__(self, change_cost: float) -> None:
        self._cost = change_cost
        self._totals: NDArray[np.float64] = np.zeros(1)
        self._waiting: deque[tuple[Span, NDArray[np.intp]]] = deque()

    def push(self, steps: Sequence[Span]) -> list[tuple[int, Span]]:
        return [decided for step in steps for decided in self._take(step)]

    def _take(self, step: Span) -> list[tuple[int, Span]]:
        # The step's seconds are shared out among the states.
        known = step.odds / (step.odds + _EVEN_ODDS * step.judged or 1)
        gains = np.append(known * step.probabilities, (1 - known) * step.judged)
        gains = gains if step.judged else np.zeros_like(self._totals)
        states, totals = np.arange(len(gains)), self._totals
        changed = totals.max() - np.where(states == states[-1], 2 * self._cost, self._cost)
        self._waiting.append((step, np.where(totals >= changed, states, totals.argmax())))
        self._totals = np.maximum(totals, changed) + gains
        if len(self._waiting) <= _STEPS:
            return []
        return [(self._best_path()[0][0], self._waiting.popleft()[0])]

    def flush(self, later: Sequence[Span] = ()) -> list[tuple[int, Span]]:
        """Gives the steps that wait, as they would be if the shot ended after the `later` ones."""
        count, decided = len(self._waiting), self.foresee(later)
        self._waiting.clear()
        return decided[:count]

    def foresee(self, later: Sequence[Span]) -> list[tuple[int, Span]]:
        """The steps that wait and the `later` ones, with their states. It changes nothing."""
        trial, decided = self._after(later)
        return decided + trial._best_path()

    def is_decisive(self, later: Sequence[Span]) -> bool:
        """Whether the last step's state goes on through the `later` ones, and leads by far."""
        *_, second, best = np.sort(self._after(later)[0]._totals)
        states = {state for state, _ in self.foresee(later)[-len(later) - 1 :]}
        return len(states) == 1 and bool(best - second >= _DECISIVE * self._cost)

    def _after(self, later: Sequence[Span]) -> tuple[Self, list[tuple[int, Span]]]:
        trial = copy(self)
        trial._waiting = self._waiting.copy()
        return trial, trial.push(later)

    def _best_path(self) -> list[tuple[int, Span]]:
        state, path = int(self._totals.argmax()), []
        for step, came_from in reversed(self._waiting):
            path.append((state, step))
            state = int(came_from[state])
        return path[::-1]


class _EventJoiner:
    """Joins steps of one state into an action, and actions of one label into an event.

    Delay: until nothing more can join the event, which is after `pause` of stillness, or once the
    next action has ended or lasted a window.
    """

    def __init__(self, settings: ScanSettings, start: float) -> None:
        self._settings, self._pass_over = settings, settings.on_pass_over
        self._event: Span | None = None  # finished actions that the next may join
        self._action: Span | None = None
        self._state, self._still_until = 0, start
        self._patience = _PATIENCE * (settings.window if settings.model else 1.0)

    @property
    def pending_since(self) -> float:
        oldest = self._event or self._action
        return oldest.start if oldest else self._still_until

    @property
    def is_open(self) -> bool:
        return bool(self._event or self._action)

    @property
    def settled(self) -> float:
        """How far its steps reach."""
        latest = self._action or self._event
        return latest.end if latest else self._still_until

    def push(self, decided: list[tuple[int, Span]]) -> list[Span]:
        return [event for state, step in decided for event in self._take(state, step)]

    def foresee(self, undecided: list[tuple[int, Span]]) -> list[Span]:
        """The events that there would be if the movement ended with these. It changes nothing."""
        trial = copy(self)
        trial._pass_over = lambda _: None
        return trial.push(undecided) + trial.flush(math.inf)

    def part(self) -> list[Span]:
        """Ends the event before the present action, however short that still is."""
        return self._end_event() if self._action and not self._joins(self._action) else []

    def _take(self, state: int, step: Span) -> list[Span]:
        events = self.end_action() if state != self._state else []
        action = self._action + step if self._action else step
        self._action, self._state = action, state
        if action.seconds >= self._settings.window:
            events += self.part()
        if not action.counts and action.seconds >= self._patience:
            events += self._end_event()
            self._pass_over(action.seconds)
            self._action, self._still_until = None, action.end
        return events

    def end_action(self) -> list[Span]:
        action, self._action = self._action, None
        if action is None:
            return []
        events = [] if self._joins(action) else self._end_event()
        self._event = self._event + action if self._event else action
        return events

    def flush(self, still_until: float) -> list[Span]:
        events, self._still_until = self.end_action(), still_until
        if self._event and still_until >= self._event.end + self._settings.pause:
            events += self._end_event()
        return events

    def _end_event(self) -> list[Span]:
        span, self._event = self._event, None
        if span is None or span.seconds <= self._settings.min_duration - _INSTANT:
            return []
        if not span.counts:
            self._pass_over(span.seconds)
            return []
        return [span]

    def _joins(self, action: Span) -> bool:
        event, settings = self._event, self._settings
        if event is None or (gap := action.start - event.end) >= settings.pause + _INSTANT:
            return False
        if event.label(settings) == action.label(settings):
            return True
        # A scrap, as beside a cut, is too short to have a label of its own.
        scrap = min(event.seconds, action.seconds) < settings.min_duration
        # A part of a window looks unknown just for being short.
        alike = np.argmax(event.probabilities) == np.argmax(action.probabilities)
        least = settings.window if alike else settings.window / 2
        short = any(span.seconds < least and span.odds < span.judged for span in (event, action))
        return gap < _INSTANT and (scrap or short)
