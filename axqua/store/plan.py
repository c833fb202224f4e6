"""The parameter sets that a calibration has chosen so far, in order."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from axqua.store.files import read_json, write_json

Batches = Sequence[Sequence[Mapping[str, float]]]


class Plan:
    def __init__(self, path: Path, say: Callable[[str], None]) -> None:
        self._path = path
        self.batches: list[list[dict[str, float]]] = []
        try:
            self.batches = _copied(read_json(path)["batches"])
        except FileNotFoundError:
            pass
        except (ValueError, KeyError, TypeError, AttributeError):
            say(f"Warning: the plan {path} is damaged. The runs are chosen again, and finished ones are reused.")

    def save(self, batches: Batches) -> None:
        write_json(self._path, {"batches": batches})
        self.batches = _copied(batches)


def _copied(batches: Batches) -> list[list[dict[str, float]]]:
    return [[{name: float(value) for name, value in values.items()} for values in batch] for batch in batches]
