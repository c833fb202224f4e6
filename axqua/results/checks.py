"""Making checks, and reading their verdicts."""

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Self

from axqua.core.quantities import QUANTITIES
from axqua.results.result import Bound, Check, Topic, Verdict


@dataclass(frozen=True)
class Checker:
    """Makes the checks of one subject. Its fields are those of a `Check`.

    In each method, `name` is the check's name for scripts, `label` says what the value is, and `advice` says what
    to do about a warning.
    """

    topic: Topic
    subject: str = ""
    quantity: str = ""
    situation: str = ""
    source: str = ""
    fitted: bool = True

    @classmethod
    def of_targets(
        cls, topic: Topic, quantity: str, situation: str, *, fitted: bool = True, alone: bool = False
    ) -> Self:
        """A checker with a subject such as "water level, May". A situation that is `alone` in its job is not named."""
        words = [QUANTITIES[quantity].label, "" if alone else situation, "" if fitted else "not fitted"]
        return cls(topic, ", ".join(filter(None, words)), quantity, situation, fitted=fitted)

    def of_source(self, source: str) -> Self:
        """A checker for one source, or one gauge, of the same targets."""
        return replace(self, subject=f"{self.subject}, {source}", source=source)

    def at_most(self, name: str, label: str, value: float | None, threshold: float, advice: str, *, good: str) -> Check:
        """A check that passes with the words `good` up to the threshold, and else warns. Untested without a value."""
        if value is None or math.isnan(value):
            return self.untested(name, label, threshold, "There is too little to judge this by.")
        if value <= threshold:
            return self.check(name, label, value, "at most", threshold, "pass", good)
        return self.check(name, label, value, "at most", threshold, "warn", advice)

    def warning(self, name: str, label: str, value: float, threshold: float, advice: str) -> Check:
        """A check that warns, for a value that is known to lie on the wrong side of its threshold."""
        return self.check(name, label, value, "at least" if value < threshold else "at most", threshold, "warn", advice)

    def untested(self, name: str, label: str, threshold: float, advice: str) -> Check:
        return self.check(name, label, None, "at most", threshold, "untested", advice)

    def check(
        self, name: str, label: str, value: float | None, bound: Bound, threshold: float, verdict: Verdict, advice: str
    ) -> Check:
        """A check with a verdict that the caller has already reached."""
        judged = {"value": value, "bound": bound, "threshold": threshold, "verdict": verdict}
        return Check(**asdict(self), name=name, label=label, **judged, advice=advice)


def joint_verdict(checks: Iterable[Check], name: str | None = None) -> Verdict:
    """The verdict of all checks, or of those with this `name`: it warns if one does, and else passes if one does."""
    verdicts = {check.verdict for check in checks if name in (None, check.name)}
    if "warn" in verdicts:
        return "warn"
    return "pass" if "pass" in verdicts else "untested"
