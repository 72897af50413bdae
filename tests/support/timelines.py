"""Scoring a scan's events against a known timeline of (start, end, label)."""

# The long public video, in seconds. Model-labelled, from frame differences.
EMPTY = [
    (0, 5.9),
    (20.3, 22.6),
    (45.3, 50.1),
    (70.5, 74.4),
    (87.4, 92),
    (120.7, 123.3),
    (136.7, 139),
]
WALKS = [
    *[(6, 8.3), (17.8, 19.7), (22.7, 24.7), (43.1, 44.6), (50.1, 52.8), (67.4, 69.7)],
    *[(74.4, 76.8), (84.5, 86.7), (92, 94.6), (117.6, 119.7), (123.4, 126), (133.8, 136)],
]


def overlap(event, start, end):
    return max(0.0, min(event.end, end) - max(event.start, start))


def right_seconds(events, truth):
    """The time that an event with the true label covers. Where two do, it counts once."""
    total = 0.0
    for reached, end, label in truth:
        for event in sorted((e for e in events if e.label == label), key=lambda e: e.start):
            total += overlap(event, reached, end)
            reached = max(reached, event.end)
    return total


def event_f1(events, truth):
    """An event is right if it has the label of a true one, and shares over half of their union."""

    def matches(event, start, end, label):
        union = max(event.end, end) - min(event.start, start)
        return event.label == label and overlap(event, start, end) > union / 2

    right = sum(any(matches(event, *true) for event in events) for true in truth)
    return 2 * right / (len(events) + len(truth))


def main_label(events):
    """The label that has the most time."""
    labels = sorted({event.label for event in events})
    return max(
        labels,
        key=lambda label: sum(e.end - e.start for e in events if e.label == label),
        default=None,
    )
