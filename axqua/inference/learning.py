"""One step of the learning: the choice of the emulator, the posterior, and what the stop makes of it."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from axqua.core.targets import rms
from axqua.inference import stopping
from axqua.inference.acquisition import interval_move, move
from axqua.inference.error_model.model import ErrorModel
from axqua.inference.gp.base import Emulator
from axqua.inference.gp.classifier import FailureClassifier
from axqua.inference.gp.emulator import BlackBoxEmulator
from axqua.inference.gp.gradient_enhanced import GradientEnhancedEmulator
from axqua.inference.instability import solver_noise, tallied
from axqua.inference.posterior import Posterior
from axqua.inference.result import Step, StopDecision
from axqua.inference.settings import Purpose, Settings
from axqua.inference.state import EngineState
from axqua.inference.training_set import TrainingSet

# From this relative error of single derivatives on, one in twenty has the wrong sign, and they are given up.
_MISLEADING = 0.6
_SURPLUS_RUNS = 4  # with more runs than this beyond one for each parameter, the runs alone know the slopes better
_FAR_MOVE = 1.0  # sigmas RMS. After such a move of the fit, the errors that were learned at the old one do not hold.
_UNKNOWN_ERROR = 1.0  # the least expected error while the runs are too few to estimate it


class Learning:
    """All that follows from the `runs` so far and from the state `before` the latest of them.

    It moves the error model to its fit, and holds until a run is added.
    """

    def __init__(self, runs: TrainingSet, errors: ErrorModel, settings: Settings, before: EngineState) -> None:
        self.runs = runs
        self.errors = errors
        self.before = before
        self._settings = settings
        self._good = np.flatnonzero(runs.ok & runs.near)
        self._forecast = before.forecast if runs.ok[-1] else None
        jumps = self._jumps()
        if jumps is not None:
            has_derivatives = bool(runs.has_derivative.any()) and not before.derivatives_given_up
            errors.solver_noise = solver_noise(jumps, has_derivatives) * errors.observations.sigma()

        fit = self._closest_outputs() if before.fit is None else before.fit
        centre = runs.unit[runs.ok][0] if before.draws is None else runs.space.to_unit(before.draws).mean(axis=0)
        self.posterior = self._conditioned(fit, centre)
        # Derivatives leap to the posterior in one step, where the other emulator creeps.
        if self.uses_derivatives and rms((self.posterior.fit - fit) / errors.sigma) > _FAR_MOVE:
            self.posterior = self._conditioned(self.posterior.fit, self.posterior.sample.unit.mean(axis=0))

        self.after = EngineState(
            history=(*before.history, self._step()),
            derivatives_given_up=bool(runs.has_derivative.any()) and not self.uses_derivatives,
            estimated_error=self.posterior.acquisition.expected_error,
            fit=self.posterior.fit,
            draws=self.posterior.draws,
            jumps=jumps,
        )

    @property
    def uses_derivatives(self) -> bool:
        return isinstance(self.posterior.emulator, GradientEnhancedEmulator)

    @property
    def _may_widen(self) -> bool:
        """Whether the slopes' error joins the model's own in the intervals, in place of runs that would remove it.

        A slope that only the runs can show may be wrong wholly, and no widening makes up for that.
        """
        return self.uses_derivatives and self.errors.learns and bool(self.runs.is_covered.all())

    def state_before(self, parameters: np.ndarray) -> EngineState:
        """The state from which the next step starts, whose latest run is made at these parameters (d,)."""
        forecast = self.posterior.emulator.outputs(self.runs.space.to_unit(parameters[None]))[0]
        return replace(self.after, forecast=forecast, errors=self.errors.state())

    @cached_property
    def stop(self) -> StopDecision:
        contradiction = 0.0
        if self._forecast is not None:
            real = self.runs.outputs[-1:]
            posterior = self.posterior
            contradiction = self._contradiction(self._forecast[None], real, posterior.fit, posterior.emulator.noise)
        has_records = (self.errors.observations.records()[0] >= 0).any()
        return stopping.decide(
            self.after.history,
            len(self.runs.space),
            tolerance=stopping.tolerance(len(self.runs.space), self._may_widen),
            contradiction=contradiction,
            clearance=np.inf if self.uses_derivatives else self.posterior.possible_mode.clearance,
            untested=max(stopping.FEWEST_RUNS - len(self._good), int(self._forecast is None)),
            flicker=self.posterior.emulator.noise if has_records and not self._may_widen else 0.0,
        )

    def best_run(self, slack: float = 0.0) -> int | None:
        """The run that stands for the best values, if one does. Its log density may fall short by `slack` more.

        Without derivatives, that is the run that was made for them, which is the latest unless it was there before.
        With derivatives it is the best of all, since the runs are too few to spend one on what another has shown.
        """
        runs = self.runs
        best = self.posterior.best
        is_eligible = runs.at(best.unit) | self.uses_derivatives
        is_eligible[-1] = True
        rows = np.flatnonzero(is_eligible & runs.ok)
        if not len(rows) or not self.before.history:
            return None
        error = self.after.history[-1].expected_error if self._may_widen and self.stop.is_met else 0.0
        accepted = rows[best.accepts(runs.unit[rows], slack, error)]
        return int(accepted[np.argmin(best.gap(runs.unit[accepted]))]) if len(accepted) else None

    def _jumps(self) -> np.ndarray | None:
        """With those of the latest run. None are sought where the errors are to be just as stated."""
        if self._forecast is None or not self.errors.learns:
            return self.before.jumps
        sigma = self.errors.observations.sigma()
        outputs = self.runs.outputs[self.runs.ok] / sigma
        series = self.errors.observations.records()[0]
        return tallied(self.before.jumps, self._forecast / sigma, outputs[-1], outputs[:-1], series)

    def _conditioned(self, fit: np.ndarray, centre: np.ndarray) -> Posterior:
        """The posterior with the errors as they are at the outputs `fit`, and an emulator that is best at `centre`."""
        runs = self.runs
        self.errors.screen(fit, runs.directions())
        emulator = self._gradient_enhanced(fit, centre) or BlackBoxEmulator(
            runs.space, runs.unit[self._good], runs.outputs[self._good], self.errors.sigma, fit
        )
        near = runs.near
        failures = None if runs.ok[near].all() else FailureClassifier(runs.unit[near], runs.ok[near])
        rng = self._settings.generator(len(runs), Purpose.POSTERIOR)
        return Posterior(runs.space, emulator, failures, self.errors, rng)

    def _gradient_enhanced(self, fit: np.ndarray, centre: np.ndarray) -> Emulator | None:
        """The emulator with derivatives, unless there are none, they are no longer needed, or the runs belie them."""
        runs = self.runs
        good = self._good
        is_needed = len(good) <= len(runs.space) + _SURPLUS_RUNS
        if self.before.derivatives_given_up or not is_needed or not runs.has_derivative.any():
            return None
        derivatives = runs.derivatives(good.tolist())
        emulator = GradientEnhancedEmulator(
            runs.space, runs.unit[good], runs.outputs[good], derivatives, self.errors, centre
        )
        if len(good) < stopping.FEWEST_RUNS:  # the first step is so long that its curvature could pass for an error
            return emulator
        # This emulator is meant to pass through every run. It cannot where an effect begins at a threshold.
        contradiction = self._contradiction(emulator.outputs(emulator.unit), runs.outputs[good], fit, emulator.noise)
        return None if emulator.gradient_error >= _MISLEADING or contradiction > 1 else emulator

    def _contradiction(self, emulated: np.ndarray, real: np.ndarray, fit: np.ndarray, noise: float) -> float:
        sigma = self.errors.sigma
        return stopping.contradiction(emulated / sigma, real / sigma, fit / sigma, noise)

    def _step(self) -> Step:
        posterior = self.posterior
        before = self.before
        moved = interval_move if self._may_widen else move  # in the measure of the expected error
        unseen_error = None
        if self._forecast is not None:
            unseen_error = rms((self._forecast - self.runs.outputs[-1]) / self.errors.sigma)
        return Step(
            runs=len(self.runs),
            log_evidence=posterior.sample.log_evidence,
            relative_entropy=posterior.sample.relative_entropy,
            moved=None if before.draws is None else moved(before.draws, posterior.draws),
            unseen_error=unseen_error,
            expected_error=self._expected_error(),
        )

    def _expected_error(self) -> float:
        estimate = self.posterior.acquisition.expected_error
        before = self.before.estimated_error
        fixing_the_trend = 1 if self.uses_derivatives else len(self.runs.space) + 1
        if before is None or len(self._good) <= fixing_the_trend:
            return max(estimate, _UNKNOWN_ERROR)
        if self._may_widen:  # all intervals are widened alike, so their usual error counts and not the worst
            return self.posterior.acquisition.interval_error
        if self.uses_derivatives:
            return stopping.error_with_derivatives(estimate, len(self.runs.space))
        return stopping.error_without_derivatives(estimate, before, self.posterior.emulator.kinked)

    def _closest_outputs(self) -> np.ndarray:
        """Those of the run that fits the measurements best."""
        outputs = self.runs.outputs[self.runs.ok]
        observations = self.errors.observations
        return outputs[np.argmin(np.linalg.norm((outputs - observations.value) / observations.sigma(), axis=1))]
