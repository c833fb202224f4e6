"""How long a model runs, and the keywords that make it run for another time."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import count

from axqua.core.errors import InputError
from axqua.solvers.telemac.steering import Steering, Value

NO_DATE = datetime(1900, 1, 1, tzinfo=UTC)  # TELEMAC's default
# Steps times nodes between two printouts of the listing, which show the run's progress: some ten seconds of computing.
_LISTING_WORK = 3_000_000
_VARIABLE_STEPS = 10  # that may be made in the time of one `TIME STEP`, as which finite volumes count the period
_SPARE_FRAMES = 4  # times as many frames as are needed may be written, to keep the time step as it is


def date_of(parts: Iterable[float | str]) -> datetime:
    """From year, month, day and perhaps hour, minute and second."""
    return datetime(*map(int, parts)).replace(tzinfo=UTC)  # type: ignore[arg-type]


def origin_of(steering: Steering) -> datetime | None:
    """The date of time 0, where the model states one."""
    parts = (steering.numbers("ORIGINAL DATE OF TIME") or [1900, 1, 1]) + steering.numbers("ORIGINAL HOUR OF TIME")
    try:
        origin = date_of(parts)
    except (TypeError, ValueError):
        raise InputError(
            f"{steering.path}: ORIGINAL DATE OF TIME and ORIGINAL HOUR OF TIME need a date such as 2024;5;31 "
            f"and a time such as 12;0;0. Found {';'.join(f'{part:g}' for part in parts)}."
        ) from None
    return None if origin.date() == NO_DATE.date() else origin


@dataclass(frozen=True)
class Clock:
    step: float  # s; with a variable step its upper limit
    is_variable: bool
    duration: float  # s, as built
    nodes: int  # of the mesh, which tell how long a step takes

    @classmethod
    def of(cls, steering: Steering, nodes: int) -> "Clock":
        step, duration = steering.number("TIME STEP", 1), steering.number("DURATION", 0)
        steps = steering.number("NUMBER OF TIME STEPS", 1)
        if not (0 < step < float("inf") and max(steps, duration) > 0):
            raise InputError(f"{steering.path}: TIME STEP and the length of the run must be above 0.")
        if steering.flag("VARIABLE TIME-STEP"):
            return cls(step, True, duration or steps * step, nodes)
        return cls(step, False, max(steps, int(duration / step + 0.5)) * step, nodes)

    def steps(self, seconds: float) -> int:
        return max(1, round(seconds / self.step))

    def seconds(self, wanted: float) -> float:
        """The time that comes nearest to `wanted` in whole steps."""
        return wanted if self.is_variable else self.steps(wanted) * self.step

    def length(self, seconds: float) -> dict[str, Value]:
        """The keywords that make a run last so long."""
        return {"NUMBER OF TIME STEPS": self.steps(seconds), "DURATION": float(seconds) if self.is_variable else None}

    def with_frames(self, seconds: float, longest: int) -> tuple["Clock", int]:
        """A clock and a period of at most `longest` steps, with which a run of `seconds` ends with a frame.

        Where no such period comes near, as for a prime number, the same time is divided into a few more steps.
        """
        if self.is_variable:
            return self, longest
        built = self.steps(seconds)
        periods = range(longest, longest // _SPARE_FRAMES, -1)
        steps, period = next((steps, period) for steps in count(built) for period in periods if steps % period == 0)
        return (self if steps == built else replace(self, step=seconds / steps)), period

    def keywords(self, seconds: float, frame_period: int, listing_period: int) -> dict[str, Value]:
        """For a run of `seconds`. With a fixed step its last frame is only written if the period divides the steps."""
        longest = _LISTING_WORK // self.nodes // (_VARIABLE_STEPS if self.is_variable else 1)
        return self.length(seconds) | {
            "GRAPHIC PRINTOUT PERIOD": frame_period,
            "LISTING PRINTOUT PERIOD": max(1, min(listing_period, longest)),
            "LISTING FOR PRINTOUT PERIOD": None,
            "NUMBER OF FIRST TIME STEP FOR GRAPHIC PRINTOUTS": None,
            "NUMBER OF FIRST TIME STEP FOR LISTING PRINTOUTS": None,
        }

    def keywords_for_whole_run(self, seconds: float, frame_period: int | None = None) -> dict[str, Value]:
        """Without a `frame_period`, only the first and the last frame are written."""
        steps = self.steps(seconds)
        return self.keywords(seconds, frame_period or (10**8 if self.is_variable else steps), steps // 100)
