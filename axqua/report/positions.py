"""The earlier names of `targets.py`, until `check` calls that."""

from collections.abc import Sequence
from pathlib import Path

from axqua.core.targets import Targets
from axqua.report.figures import Outline
from axqua.report.targets import draw_targets


class PointGroup:
    @staticmethod
    def of(quantity: str, surveys: Sequence[Targets]) -> Sequence[Targets]:
        return surveys if any(targets.of(quantity).any() for targets in surveys) else []


def draw_positions(path: Path, outline: Outline, groups: Sequence[Sequence[Targets]]) -> None:
    draw_targets(path, groups[0], outline)
