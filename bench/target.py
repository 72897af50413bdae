"""A figure that the project has set itself to reach."""

from collections.abc import Iterable
from dataclasses import dataclass

from .pages import table


@dataclass(frozen=True)
class Target:
    what: str
    measured: float
    low: float | None = None
    high: float | None = None

    @property
    def met(self) -> bool:
        return (self.low is None or self.measured >= self.low) and (
            self.high is None or self.measured <= self.high
        )

    @property
    def bound(self) -> str:
        return f"at least {self.low:g}" if self.high is None else f"at most {self.high:g}"


def verdicts(targets: Iterable[Target]) -> str:
    return table(
        [
            {
                "What": target.what,
                "Measured": f"{target.measured:.2f}".removesuffix(".00"),
                "Target": target.bound,
                "Verdict": "met" if target.met else "**missed**",
            }
            for target in targets
        ]
    )
