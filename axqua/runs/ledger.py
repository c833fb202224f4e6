"""From trials to run records and back: what can be reused, and what an ended attempt is worth."""

import math
import shutil
from collections.abc import Callable, Hashable, Iterator
from dataclasses import asdict, replace
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np

from axqua.core import disk
from axqua.core.errors import AxquaError, InputError, NotInstalledError
from axqua.core.files import digest, flush, plain
from axqua.core.launch import CANNOT_START, KILLED, LOG, Launch, last_words
from axqua.core.origin import Origin
from axqua.core.situations import Situation
from axqua.core.text import listed, slug
from axqua.jobs.attempt import Attempt
from axqua.runs.records import KEY_LENGTH, RunRecord, RunStore, stop_leftovers, uncollected
from axqua.runs.run import Run
from axqua.solvers.output import Output
from axqua.solvers.solver import Neighbour, Outcome, RunFailedError, Solver, StaleRunError, Trial
from axqua.study.study import Study

# A run is continued only for a tolerance below this share of its own. One more or fewer reading moves the tolerance a
# little, and must not start every run again.
CLEARLY_TIGHTER = 0.7
_SHORTEST_RUN_SECONDS = 0.01  # some file systems' clocks give a quick run no time at all, and 0 stands for no peer


class Ledger:
    def __init__(self, study: Study, runs: Path, say: Callable[[str], None]) -> None:
        self.store = RunStore(runs, say)
        self.processors = study.solver.capabilities.processors
        self._execution = study.case.execution
        self._solvers: dict[Hashable, Solver] = {None: study.solver}  # by `Situation.model`
        self._origins: dict[Hashable, Origin] = {None: Origin(study.solver.inputs())}
        self._say = say
        self._unreadable: set[str] = set()

    def solver(self, situation: Situation) -> Solver:
        if situation.model not in self._solvers:
            self._solvers[situation.model] = self._solvers[None].of(situation)
        return self._solvers[situation.model]

    def origin(self, situation: Situation) -> Origin:
        """What the situation's model was made from when this job first needed it. Runs are filed under its key."""
        if situation.model not in self._origins:
            self._origins[situation.model] = Origin(self.solver(situation).inputs())
        return self._origins[situation.model]

    def keys(self, trial: Trial, repeat: str = "") -> Iterator[str]:
        """A run that cannot answer a trial may still answer others. So it stays, and the next key is tried."""
        identity = [self._group(trial), trial.situation.own_values(trial.parameters)]
        return (digest([*identity, variant, *filter(None, [repeat])])[:KEY_LENGTH] for variant in count())

    def stored_keys(self, trial: Trial) -> list[str]:
        """Those of the trial's keys that have a folder."""
        return list(takewhile(lambda key: key in self.store, self.keys(trial)))

    def look_up(self, trial: Trial, repeat: str = "") -> tuple[str, Run | None]:
        """The trial's key, and its run if that is finished."""
        keys = self.keys(trial, repeat)
        while True:
            key = next(keys)
            record = self.store.read(key)
            if not record or record.state == "unfinished" or self._has_more_room(record):
                return key, None
            if Origin(self.origin(trial.situation).discovered).differences(record.inputs or {}):
                continue
            try:
                return key, self._as_run(key, trial, record)
            except StaleRunError:
                pass
            except (RunFailedError, InputError, FileNotFoundError, ValueError) as error:
                if key not in self._unreadable:
                    self._unreadable.add(key)
                    self._say(f"Warning: run {self.store[key].name} is passed over as damaged: {error}")

    def uncollected(self, trial: Trial) -> Attempt | None:
        """The attempt at the trial's run that an earlier job has started and not judged."""
        left = {key: attempt for key in self.stored_keys(trial) if (attempt := uncollected(self.store[key]))}
        return left.get(self.look_up(trial)[0]) if left else None

    def peers(self, trial: Trial) -> list[RunRecord]:
        """The good runs of the trial's model and situation, the oldest first."""
        group = self._group(trial)
        return [record for record in self.store.records() if (record.group, record.state) == (group, "ok")]

    def slowest_peer(self, trial: Trial) -> float:
        """The seconds that the slowest of the `peers` would take with today's processors; 0 without one."""
        seconds = [
            max(peer.longest_seconds, _SHORTEST_RUN_SECONDS) * max(peer.processors / self.processors, 1)
            for peer in self.peers(trial)
        ]
        return max(seconds, default=0.0)

    def must_continue(self, run: Run) -> bool:
        """Whether the run has not settled enough for a tolerance that is clearly tighter than its own."""
        made_for = self._record(run.key, run.trial).tolerance
        return any(
            run.outcome.remaining.get(quantity, 0) > allowed
            and allowed < CLEARLY_TIGHTER * made_for.get(quantity, math.inf)
            for quantity, allowed in run.trial.tolerance.items()
        )

    def prepare(self, trial: Trial) -> Path:
        """Write the trial's input files for the user to look at, and return their folder."""
        folder = self.store.place(next(self.keys(trial)), slug(trial.situation.name)) / "prepared"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        self.solver(trial.situation).prepare(folder, trial)
        return folder

    def begin(self, key: str, trial: Trial, is_repeat: bool, unsettled: Run | None) -> tuple[Attempt, Launch]:
        """Prepare and announce the next attempt at a run. It continues the `unsettled` one, if that is given."""
        attempt = Attempt.last(self.store.place(key, "repeat" if is_repeat else slug(trial.situation.name))).next()
        if unsettled:
            self._say(f"Run {unsettled.name} is continued, since the measurements now ask for a steadier result.")
            trial = replace(trial, neighbours=(Neighbour(unsettled.folder, np.zeros(len(trial.parameters))),))
        try:
            attempt.folder.mkdir()
            launch = self.solver(trial.situation).prepare(attempt.folder, trial)
            self._require_unchanged(trial.situation)
            inputs = self.origin(trial.situation).discovered  # no part of the key, so each run's record has them
            facts = {"processors": self.processors, "tolerance": trial.tolerance, "inputs": inputs}
            attempt.announce(self._execution.backend, facts)
        except (OSError, InputError):
            attempt.discard()
            raise
        return attempt, launch

    def collect(self, trial: Trial, attempt: Attempt, *, inherited: bool, cause: str) -> Run | None:
        """The run that an ended attempt gave, good or failed. None if a dead worker made it for other points.

        A good run is recorded at once. Of a failed one only the time is, until `record_failure` is called.
        An attempt is `inherited` from a dead worker, and `cause` is why it was ended, if it did not end by itself.
        """
        self._require_unchanged(trial.situation)
        key = attempt.run_name[-KEY_LENGTH:]
        before = self._record(key, trial)
        record = replace(before, judged=attempt.number, seconds=before.seconds + attempt.seconds())
        outcome = Outcome()
        run: Run | None
        try:
            outcome = self._outcome_of(trial, attempt)
            if attempt.exit_code() is None:
                raise RunFailedError("the solver's exit code is unknown")
            sample = self._first_sample(trial, attempt, inherited)
        except RunFailedError as failure:
            _raise_unless_own_fault(attempt)
            record = _plus_simulated(record, failure.simulated_seconds or outcome.simulated_seconds)
            reason = cause or str(failure)
            run = Run(trial, attempt.folder, reason, record.seconds, record.simulated_seconds, self.processors)
        else:
            flush(attempt.folder)
            record = replace(
                _plus_simulated(_verdict(record, attempt, "ok"), outcome.simulated_seconds),
                outcome=plain(asdict(outcome)),
                longest_seconds=max(record.longest_seconds, attempt.seconds()),
            )
            run = self._as_run(key, trial, record, sample) if sample else None
        self.store.write(key, record)
        return run

    def record_failure(self, run: Run) -> None:
        """Keep later jobs from making this run again, unless they give it more time or memory.

        A good run whose continuation has failed stays as it was, and is not continued for that tolerance again.
        """
        record = self._record(run.key, run.trial)
        if record.state == "ok":
            record = replace(record, tolerance=run.trial.tolerance)
        else:
            record = replace(_verdict(record, Attempt(run.folder), "failed"), reason=run.reason, limits=self._limits())
        self.store.write(run.key, record)

    def _group(self, trial: Trial) -> str:
        return digest([self.origin(trial.situation).key, trial.situation.forcing(), trial.smoke])[:KEY_LENGTH]

    def _require_unchanged(self, situation: Situation) -> None:
        """Raise `InputError` if the model's files have changed, since the job would mix the runs of two models."""
        if changed := self.origin(situation).differences(self.solver(situation).inputs()):
            # Runs on a copy of the model are collected once the change is undone. A user's program may have read it.
            if not self.solver(situation).capabilities.knows_inputs:
                stop_leftovers(self.store.folder)
                for attempt in filter(None, map(uncollected, self.store.folder.glob("[0-9]*/"))):
                    attempt.withdraw()
            raise InputError(f"The model changed while the job was running: {listed(changed)}. Submit again.")

    def _outcome_of(self, trial: Trial, attempt: Attempt) -> Outcome:
        code = attempt.exit_code()
        try:
            return self.solver(trial.situation).collect(attempt.folder, trial, KILLED if code is None else code)
        except AxquaError:
            attempt.withdraw()  # or the same error would be collected again once its cause is mended
            raise

    def _first_sample(self, trial: Trial, attempt: Attempt, inherited: bool) -> Output | None:
        try:
            return self._sample(attempt.folder, trial)
        except StaleRunError as error:
            if inherited:
                return None  # it may have been started for other points
            raise RunFailedError(str(error) or "its results do not hold what was asked for") from None

    def _record(self, key: str, trial: Trial) -> RunRecord:
        situation = trial.situation
        return self.store.read(key) or RunRecord(
            self._group(trial), plain(situation.described()), situation.own_values(trial.parameters)
        )

    def _limits(self) -> dict[str, Any]:
        execution = self._execution
        return {"run_timeout": execution.run_timeout, "backend": execution.backend} | plain(dict(execution.slurm))

    def _has_more_room(self, record: RunRecord) -> bool:
        """Whether a failed run might succeed under today's limits on time and memory."""
        if not record.limits:
            return False
        then = dict(record.limits)
        now = self._limits()
        old = then.pop("run_timeout")
        new = now.pop("run_timeout")
        return then != now or (old != new and (new or math.inf) > (old or record.seconds))

    def _as_run(self, key: str, trial: Trial, record: RunRecord, sample: Output | None = None) -> Run:
        folder = Attempt.of(self.store[key], record.attempt).folder
        run = Run(trial, folder, record.reason, record.seconds, record.simulated_seconds, record.processors)
        if record.state != "ok":
            return run
        return replace(run, outcome=_stored_outcome(record), result=sample or self._sample(folder, trial))

    def _sample(self, folder: Path, trial: Trial) -> Output:
        solver = self.solver(trial.situation)
        sample = solver.sample(folder, trial)
        bad = np.isinf(sample.values)
        if solver.capabilities.locates_points and (missing := np.isnan(sample.values)).any():
            bad |= missing & (solver.locate(trial.points) == "")[:, None]
        if bad.any():
            point, quantity = np.argwhere(bad)[0]
            raise RunFailedError(f"{trial.quantities[quantity]} is not finite at the point {trial.points.ids[point]}")
        return sample


def _verdict(record: RunRecord, attempt: Attempt, state: Any) -> RunRecord:
    facts = {name: attempt.ticket[name] for name in ("processors", "tolerance", "inputs") if name in attempt.ticket}
    return replace(record, state=state, attempt=attempt.number, reason="", limits=None, **facts)


def _plus_simulated(record: RunRecord, seconds: float | None) -> RunRecord:
    return record if seconds is None else replace(record, simulated_seconds=(record.simulated_seconds or 0) + seconds)


def _stored_outcome(record: RunRecord) -> Outcome:
    stored = Outcome(**(record.outcome or {}))
    remaining = {quantity: math.inf if left is None else left for quantity, left in stored.remaining.items()}
    return replace(stored, remaining=remaining, notes=tuple(stored.notes))


def _raise_unless_own_fault(attempt: Attempt) -> None:
    """A full disk or a broken installation is no verdict on a run's parameters."""
    try:
        disk.require_room(attempt.folder.parent)
    except AxquaError:
        attempt.discard()
        raise
    if attempt.exit_code() in CANNOT_START:
        attempt.withdraw()
        said = " ".join(last_words(attempt.folder).splitlines()[-3:])
        raise NotInstalledError(
            f"The solver could not be started: {said} (see {attempt.folder / LOG}). "
            "Mend the installation and submit again: finished runs are kept."
        )
