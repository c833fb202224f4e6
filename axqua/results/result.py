"""What all results share. Each is a frozen record that is kept as one JSON file."""

from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, model_validator

from axqua.core.files import plain, read_json, write_json
from axqua.core.migrations import upgraded_result
from axqua.core.text import slug

SMOKE_NOTE = "This is a smoke test: a few short runs that try the chain. Its values mean nothing."
Number = float | None  # None where it is undefined
Topic = Literal["learning", "parameters", "targets", "validation"]
Verdict = Literal["pass", "warn", "untested"]
Bound = Literal["at most", "at least"]


class Record(BaseModel):
    """A frozen record that takes numpy's numbers, and holds None for NaN. Its JSON has the keys that were given."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _plain(cls, given: Any) -> Any:
        return plain(given)

    def document(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_unset=True)


class Result(Record):
    """What one job found."""

    name: str
    notes: list[str]
    smoke: bool = False  # whether the job was a smoke test, whose values mean nothing
    made_from: dict[str, str] | None = None  # see `origin.py`; None where it was not recorded
    outdated: list[str] = []  # only in `summary.json`: a sentence for each result that is not current

    def save(self, path: Path) -> None:
        write_json(path, self.document())

    @classmethod
    def load(cls, path: Path) -> Self:
        """Raises `ValueError` for a damaged file."""
        return cls.model_validate(upgraded_result(read_json(path)))


class FollowUpResult(Result):
    """The result of a job that builds on a calibration: a validation, a prediction or a verification."""

    KIND: ClassVar[str]  # names its folder and its files

    calibration: str  # the id of the one that it was made for
    parameters: dict[str, float]

    def stem(self, results: Path) -> Path:
        """The path of its files, without their endings."""
        return results / self.KIND / f"{self.KIND}-{slug(self.name)}"


class Check(Record):
    """A value against a threshold. The terminal, the JSON and the page all show the same checks.

    `subject`, `label` and `advice` are words for the reader. Code goes by the other fields.
    """

    topic: Topic
    name: str
    subject: str  # what was checked; empty for the whole calibration
    label: str  # what `value` is
    value: int | Number
    bound: Bound
    threshold: float
    verdict: Verdict
    advice: str
    # Which targets it covers. Each is empty where the check does not tell them apart.
    quantity: str = ""
    situation: str = ""
    source: str = ""  # or one gauge of a source
    fitted: bool = True  # False for a quantity that the calibration only compared
