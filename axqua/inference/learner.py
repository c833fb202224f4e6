"""The learning loop's brain: told the runs so far, it says which to make next, and when to stop."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.optimize import minimize
from threadpoolctl import ThreadpoolController

from axqua.inference.calibration import Calibration, Step
from axqua.inference.doubt import Doubt, distance
from axqua.inference.emulator import Emulator
from axqua.inference.kernel import T
from axqua.inference.likelihood import Likelihood
from axqua.inference.problem import Observations, Prior, Settings, Space
from axqua.inference.sampler import sample

_one_thread = ThreadpoolController().wrap(limits=1)


class Belief:
    def __init__(self, space, observations, unit, outputs, sigma, rng):
        self.space, self.sigma = space, sigma
        self.emulator = Emulator(space, unit, outputs, sigma)
        self.likelihood = Likelihood(self.emulator, observations.value, sigma)
        self.sample = sample(space, self.likelihood, 600, rng)
        self.draws = space.from_unit(self.sample.unit)
        self.doubt = Doubt(self.likelihood, self.sample.unit[:400], self.draws[:400])

    def log_density(self, unit):
        return self.likelihood(unit) + self.space.log_prior(self.space.from_unit(unit))

    @cached_property
    def best(self):
        unit = self.sample.unit
        scale, d = np.maximum(unit.std(axis=0), 1e-12), unit.shape[1]
        steps = 1e-3 * np.vstack([np.zeros(d), np.eye(d), -np.eye(d)])

        def objective(z):
            values = -self.log_density((z + steps) * scale)
            return values[0], (values[1 : d + 1] - values[d + 1 :]) / 2e-3

        start = unit[np.argmax(self.log_density(unit))] / scale
        found = minimize(
            objective, start, jac=True, method="L-BFGS-B", bounds=[(0, 1 / s) for s in scale], options={"maxiter": 50}
        )
        return found.x * scale


class Learner:
    def __init__(self, priors: Sequence[Prior], observations: Observations, settings: Settings) -> None:
        self._space, self._observations, self._settings = Space(priors), observations, settings
        self._parameters = np.empty((0, len(priors)))
        self._outputs = np.empty((0, len(observations.value)))
        self._history: list[Step] = []
        self._belief = self._before = None

    @_one_thread
    def tell(self, parameters: np.ndarray, outputs: np.ndarray) -> None:
        for index, (row, output) in enumerate(zip(parameters, outputs, strict=True)):
            self._parameters, self._outputs = np.vstack([self._parameters, row]), np.vstack([self._outputs, output])
            ok = np.isfinite(self._outputs).all(axis=1)
            if ok.sum() >= (1 if index == len(parameters) - 1 else len(self._space) + 2):
                self._learn(ok)

    def _learn(self, ok):
        before = self._before = self._belief
        unit = self._space.to_unit(self._parameters)
        sigma = self._observations.sigma(before and before.emulator.outputs(before.sample.unit[:50]).mean(axis=0))
        belief = self._belief = Belief(
            self._space, self._observations, unit[ok], self._outputs[ok], sigma, self._rng(0)
        )
        unseen = None
        if before and ok[-1]:
            unseen = float(np.sqrt(np.mean(((before.emulator.outputs(unit[-1:]) - self._outputs[-1]) / sigma) ** 2)))
        self._history.append(
            Step(
                len(ok),
                belief.sample.log_evidence,
                belief.sample.relative_entropy,
                before and distance(before.draws, belief.draws),
                unseen,
                belief.doubt.error,
            )
        )

    def _rng(self, purpose):
        return np.random.default_rng([self._settings.seed, len(self._parameters), purpose])

    def _ends_at_best(self):
        return (
            self._before is not None
            and np.isfinite(self._outputs[-1]).all()
            and np.allclose(self._space.to_unit(self._parameters[-1]), self._before.best, rtol=0, atol=1e-6)
        )

    def _converged(self):
        return self._belief.doubt.error < T["tol2"] and self._ends_at_best() and self._history[-1].moved < 0.3

    @_one_thread
    def ask(self) -> np.ndarray:
        settings, belief, rng = self._settings, self._belief, self._rng(1)
        left = settings.max_runs - len(self._parameters)
        if left <= 0 or (belief and settings.stop_early and self._converged()):
            return np.empty((0, len(self._space)))
        count = max(min(settings.batch, left - 1), 1)
        if belief is None:
            return self._space.quantile(rng.random((count, len(self._space))))
        if left == 1 or (
            settings.stop_early and belief.doubt.error < T["tol"] and len(belief.emulator.unit) > len(self._space) + 2
        ):
            return self._space.from_unit(belief.best[None])
        unit = belief.sample.unit[-300:]
        candidates = np.clip(unit.mean(axis=0) + (unit - unit.mean(axis=0)) * rng.uniform(0.7, 1.6, (300, 1)), 0, 1)
        return self._space.from_unit(belief.doubt.choose(candidates, count))

    @_one_thread
    def result(self) -> Calibration:
        belief, space = self._belief, self._space
        final = sample(space, belief.likelihood, 4000, self._rng(2), 1.5)
        at_best = self._ends_at_best()
        errors = belief.emulator.left_out_errors()[-3:]
        return Calibration(
            space.priors,
            self._observations,
            space.from_unit(final.unit),
            self._parameters[-1] if at_best else space.from_unit(belief.best),
            len(self._parameters) - 1 if at_best else None,
            "converged" if self._converged() else "max_runs",
            tuple(self._history),
            self._parameters,
            self._outputs,
            lambda parameters: belief.emulator.outputs(space.to_unit(parameters)),
            belief.sigma,
            float(np.sqrt((errors**2).sum(axis=1).mean() / len(belief.sigma))),
            belief.emulator.noise,
            0.0,
            (),
        )
