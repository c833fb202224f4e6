"""Active learning: told the runs so far, it says which to make next, and when to stop.

The state follows from the told runs alone, and each generator is seeded by the number of runs. So a new learner that is
told the same batches goes on exactly as the first would have.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from threadpoolctl import ThreadpoolController

from axqua.inference import stopping
from axqua.inference.belief import Belief
from axqua.inference.calibration import Calibration, Step
from axqua.inference.doubt import distance
from axqua.inference.emulator import Emulator
from axqua.inference.errors import Errors
from axqua.inference.failures import Failures
from axqua.inference.problem import Observations, Prior, Settings, Space
from axqua.inference.sampler import Sample, sample

_FINAL_DRAWS = 4000
_REMOTE = 4  # runs from wider limits that lie more ranges than this from the middle say nothing about the posterior

# The last digits of a matrix product depend on the number of threads, and these matrices are too small to gain from more.
_one_thread = ThreadpoolController().wrap(limits=1)


class Learner:
    def __init__(self, priors: Sequence[Prior], observations: Observations, settings: Settings) -> None:
        self._space, self._observations, self._settings = Space(priors), observations, settings
        self._parameters = np.empty((0, len(priors)))
        self._outputs = np.empty((0, len(observations.value)))
        self._errors = Errors(observations, settings.correlated)
        self._history: list[Step] = []
        self._belief: Belief | None = None
        self._before: Belief | None = None

    @_one_thread
    def tell(self, parameters: np.ndarray, outputs: np.ndarray) -> None:
        """Takes in a batch of runs: parameters (k, d) and outputs (k, n), with a row of NaN for a failed run."""
        for number, (row, output) in enumerate(zip(parameters, outputs, strict=True), 1):
            self._parameters, self._outputs = np.vstack([self._parameters, row]), np.vstack([self._outputs, output])
            if self._ok.sum() >= (1 if number == len(parameters) else len(self._space) + 2):
                self._learn()

    @_one_thread
    def ask(self) -> np.ndarray:
        """The next parameter sets (k, d); none when the calibration is finished."""
        settings, belief, rng = self._settings, self._belief, self._generator(1)
        left = settings.max_runs - len(self._parameters)
        if left <= 0 or self._converged():
            return np.empty((0, len(self._space)))
        count = max(min(settings.batch, left - 1), 1)
        if belief is None:
            return self._space.quantile(rng.random((count, len(self._space))))
        error, runs = self._history[-1].expected_error, len(self._parameters)
        settled, unsure = stopping.settled(belief, error, runs), stopping.may_hide_a_mode(belief, runs)
        if left == 1 or (settled and not unsure and self._may_stop()):
            return self._space.from_unit(belief.best[None])
        # The look for another mode waits until this one is roughly known, since the runs here sharpen the whole trend.
        looks = [belief.suspect] if unsure and stopping.settled(belief, error, runs, leeway=1.5) else []
        return self._space.from_unit(np.vstack([*looks, belief.next_runs(count - len(looks), rng)]))

    @_one_thread
    def result(self) -> Calibration:
        belief, space = self._belief, self._space
        if belief is None:
            raise ValueError("no run has succeeded")
        final, last = self._final_sample(belief)
        unit = final.unit
        at_best, emulator = self._ends_at_best(), belief.emulator
        return Calibration(
            priors=space.priors,
            observations=self._observations,
            draws=space.from_unit(unit),
            best=self._parameters[-1] if at_best else space.from_unit(belief.best),
            best_run=len(self._parameters) - 1 if at_best else None,
            stopped="converged" if self._converged() else "max_runs",
            history=(*self._history[:-1], last),
            parameters=self._parameters,
            outputs=self._outputs,
            predict=lambda parameters: emulator.outputs(space.to_unit(parameters)),
            sigma=self._errors.sigma,
            emulator_error=float(np.sqrt(np.mean(emulator.left_out_errors[_nearest(unit, emulator.unit)] ** 2))),
            noise=emulator.noise,
            near_failures=float(np.mean(~self._ok[_nearest(unit, space.to_unit(self._parameters))])),
            discrepancies=self._errors.discrepancies(belief.likelihood.weights(unit)),
        )

    @property
    def _ok(self) -> np.ndarray:
        return np.isfinite(self._outputs).all(axis=1)

    def _generator(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self._settings.seed, len(self._parameters), purpose])

    def _learn(self) -> None:
        before, unit, ok = self._belief, self._space.to_unit(self._parameters), self._ok
        remoteness = np.abs(unit - 0.5).max(axis=1)
        near = remoteness <= max(_REMOTE, remoteness[ok].min())
        self._before, fit = before, before.fit if before else self._closest_outputs()
        errors = self._errors
        errors.follow(fit)
        emulator = Emulator(self._space, unit[ok & near], self._outputs[ok & near], errors.sigma, fit)
        failures = None if ok[near].all() else Failures(unit[near], ok[near])
        belief = Belief(self._space, emulator, failures, errors, self._generator(0))
        self._belief = belief

        moved = unseen = None
        if before:
            moved = distance(before.draws, belief.draws)
        if before and ok[-1]:
            unseen = float(
                np.sqrt(np.mean(((before.emulator.outputs(unit[-1:]) - self._outputs[-1]) / errors.sigma) ** 2))
            )
        evidence, entropy = belief.sample.log_evidence, belief.sample.relative_entropy
        self._history.append(Step(len(ok), evidence, entropy, moved, unseen, stopping.expected_error(belief, before)))

    def _final_sample(self, belief: Belief) -> tuple[Sample, Step]:
        """The draws that are reported, and the last step with the more exact figures that they give."""
        last, rng = self._history[-1], self._generator(2)
        if last.expected_error < 0.15 or self._converged():
            final = sample(self._space, belief.log_likelihood, _FINAL_DRAWS, rng, effort=1.5)
            return final, replace(last, log_evidence=final.log_evidence, relative_entropy=final.relative_entropy)
        # The likelihood allows for the emulator's error at each point, but not for the shift of the whole posterior.
        damping = 1 / (1 + last.expected_error**2)
        return sample(
            self._space, lambda u, power: belief.log_likelihood(u, damping * power), _FINAL_DRAWS, rng, 1.5
        ), last

    def _closest_outputs(self) -> np.ndarray:
        outputs = self._outputs[self._ok]
        return outputs[
            np.argmin(np.linalg.norm((outputs - self._observations.value) / self._observations.sigma(), axis=1))
        ]

    def _may_stop(self) -> bool:
        return self._settings.stop_early and len(self._parameters) >= (self._settings.init_runs or 0)

    def _ends_at_best(self) -> bool:
        """Whether the last run was made at the maximum as it was known then."""
        if not (self._before and self._ok[-1]):
            return False
        return bool(np.abs(self._space.to_unit(self._parameters[-1]) - self._before.best).max() < 1e-6)

    def _converged(self) -> bool:
        if not (self._belief and self._may_stop() and self._ends_at_best()):
            return False
        step = self._history[-1]
        return stopping.confirmed(self._belief, step.expected_error, step.moved or 0.0, step.runs)


def _nearest(draws: np.ndarray, runs: np.ndarray) -> np.ndarray:
    """For each draw the index of the nearest run, with distances in the posterior's own spread."""
    centre, root = draws.mean(axis=0), np.linalg.cholesky(np.cov(draws.T) + 1e-15 * np.eye(draws.shape[1]))
    draws, runs = (np.linalg.solve(root, (points - centre).T).T for points in (draws, runs))
    return np.argmin((runs**2).sum(axis=1) - 2 * draws @ runs.T, axis=1)
