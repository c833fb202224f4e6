"""TELEMAC behind the solver protocol."""

import hashlib
import math
import shutil
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from axqua.case.schema import Case
from axqua.core.errors import InputError, NotInstalledError
from axqua.core.files import digest, file_digest
from axqua.core.launch import Launch
from axqua.core.origin import Origin
from axqua.core.parameters import Parameter
from axqua.core.situations import Situation
from axqua.core.targets import OUTSIDE, Points
from axqua.flow.balance import final_imbalance, is_steady
from axqua.flow.history import NotKeptError
from axqua.flow.planes import AT_HEIGHTS, at_heights, averaged
from axqua.solvers.mesh_solver import MeshSolver
from axqua.solvers.output import Output
from axqua.solvers.programs import driver_launch
from axqua.solvers.setup import Setup
from axqua.solvers.solver import (
    Capabilities,
    Model,
    Outcome,
    RunFailedError,
    RunProgress,
    StaleRunError,
    Timeline,
    Trial,
)
from axqua.solvers.telemac import listing, refusals
from axqua.solvers.telemac.altered import AlteredModel
from axqua.solvers.telemac.built import BuiltModel
from axqua.solvers.telemac.clock import origin_of
from axqua.solvers.telemac.description import describe
from axqua.solvers.telemac.dictionary import Keyword
from axqua.solvers.telemac.floods import forcing_for
from axqua.solvers.telemac.forcing import FLOWS, LEVELS
from axqua.solvers.telemac.installation import Installation, find_installation
from axqua.solvers.telemac.notes import notes_on
from axqua.solvers.telemac.parameters import built_value, sort_values
from axqua.solvers.telemac.plan import WORK, TelemacPlan, TelemacReport
from axqua.solvers.telemac.planned import PlannedModel
from axqua.solvers.telemac.progress import progress_of
from axqua.solvers.telemac.read_back import read_back
from axqua.solvers.telemac.results import KeptFrames
from axqua.solvers.telemac.reuse import fitting_plan
from axqua.solvers.telemac.setup import setup_of
from axqua.solvers.telemac.situation_refusals import of_situation
from axqua.solvers.telemac.staging import is_steady_run, stage
from axqua.solvers.telemac.variant import Variant

_LARGE_BYTES = 1 << 22
_EXPORTED_DIGITS, _EXPORTED_DECIMALS = 6, 4  # the second keeps a level in the mountains to a tenth of a millimetre


class TelemacSolver(MeshSolver):
    def __init__(self, case: Case, built: BuiltModel | None = None, serves: Hashable = None) -> None:
        """`built` takes the place of the case's own model, in the situations whose `model` is `serves`."""
        _refuse_trial_values(case)
        self._case = case
        self._built = built or BuiltModel(case)
        self._serves = serves
        bed = None if self._built.fortran.changes_bed else self._built.bottom
        super().__init__(self._built.mesh, case.hydrodynamics.wet_depth, bed)
        self._digests: dict[tuple[object, ...], str] = {}
        self._others: dict[Hashable, TelemacSolver] = {}
        self.capabilities = Capabilities(
            follows_time=True, gives_derivatives=True, alters_model=True, processors=case.telemac.n_processors
        )

    @cached_property
    def model(self) -> Model:
        return describe(self._built, self._case.hydrodynamics.wet_depth)

    def of(self, situation: Situation) -> "TelemacSolver":
        if not situation.alters_the_model or situation.model == self._serves:
            return self._of_file(situation)
        if situation.model not in self._others:
            base = self._of_file(situation)
            altered = AlteredModel(base._case, base._built, situation)
            self._others[situation.model] = TelemacSolver(base._case, altered, situation.model)
        return self._others[situation.model]

    def _of_file(self, situation: Situation) -> "TelemacSolver":
        path = situation.steering_file
        if path is None or path == self._case.steering_file:
            return self
        if path not in self._others:
            if not path.is_file():
                raise InputError(f"Situation {situation.name}: its steering_file {path} does not exist.")
            telemac = self._case.telemac.model_copy(update={"steering_file": path})
            is_planned = any(entry.steering_file == path for entry in self._case.calibration.prediction)
            case = self._case.model_copy(update={"telemac": telemac})
            self._others[path] = TelemacSolver(case, PlannedModel(case, self._built) if is_planned else None)
        return self._others[path]

    def timeline(self, situation: Situation) -> Timeline:
        if (other := self.of(situation)) is not self:
            return other.timeline(situation)
        built = self._built
        forcing = forcing_for(built, situation)
        unsteady = "the situation has hydrographs" if situation.hydrographs else built.unsteady
        discharge = forcing.peak if unsteady else forcing.total
        end = forcing.start + built.clock.seconds(situation.duration) if situation.duration else forcing.end
        return Timeline(
            *(unsteady, forcing.start, end, origin_of(built.steering), discharge or None),
            has_ramp=not unsteady and bool(built.ramp_seconds),
            has_level_series=bool(built.unsteady) and built.forcing.has_level_series,
        )

    def built_value(self, name: str) -> float | None:
        return built_value(self._built, name, self._dictionary)

    def files(self) -> dict[str, Path]:
        return {name: path.resolve() for name, path in self._built.files().items()}

    def inputs(self) -> dict[str, str]:
        try:
            digests = {name: self._digest(path) for name, path in self._built.files().items()}
        except OSError as error:
            raise InputError(f"The model's file {error.filename} cannot be read: {error.strerror}.") from None
        if (ids := self._built.polygon_ids) is not None:
            digests["roughness zones"] = hashlib.sha256(ids.astype("<i8").tobytes()).hexdigest()
        if self._built.overruled:
            digests["telemac.steady"] = digest(self._case.telemac.steady)
        if isinstance(self._built, PlannedModel) and self._built.amendments:
            digests["planned changes"] = Origin.of(self._built.amendments).key
        return digests

    def _digest(self, path: Path) -> str:
        """A large file is read once for each version. A small one each time: two quick edits can share a time stamp."""
        status = path.stat()
        version = path, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
        if status.st_size < _LARGE_BYTES or version not in self._digests:
            self._digests[version] = file_digest(path)
        return self._digests[version]

    @cached_property
    def _installation(self) -> Installation | None:
        try:
            return find_installation(self._case.telemac.pysource, self._built.module)
        except NotInstalledError:
            return None

    def _dictionary(self, module: str) -> Mapping[str, Keyword]:
        return self._installation.dictionary(module) if self._installation else {}

    def refusals(
        self, parameters: Sequence[Parameter], quantities: Sequence[str], situations: Sequence[Situation]
    ) -> list[str]:
        return [
            *refusals.of_model(self._built, self._dictionary, self._case.telemac.n_processors),
            *refusals.of_parameters(self._built, self._dictionary, parameters, situations),
            *refusals.of_quantities(self._built, quantities),
            *(problem for situation in situations for problem in of_situation(self._built, situation, parameters)),
        ]

    def require(self) -> None:
        installation = find_installation(self._case.telemac.pysource, self._built.module)
        if self._case.telemac.n_processors > 1 or not installation.executable:
            installation.require_mpirun()

    def _variant(self, trial: Trial) -> Variant:
        built = self._built
        if unread := trial.edited.keys() - set(self.files().values()) if trial.edited else None:
            raise InputError(f"A parameter is a number in {min(unread)}, which {built.steering.path} does not read.")
        model = built.edited(trial.edited)
        values = sort_values(model, trial.parameters, self._dictionary)
        if isinstance(model, AlteredModel):
            values = model.with_factor(values)
        table = model.steering.file("FRICTION DATA FILE")
        is_table_edited = bool(table and model.texts.is_edited(table))
        values.edits_friction = is_table_edited or model.friction.uniform != built.friction.uniform
        return Variant(model, values, trial, dictionary=self._dictionary(model.module.name))

    def prepare(self, folder: Path, trial: Trial) -> Launch:
        stage(folder, self._case, self._variant(trial), self.sites(trial.points))
        # The driver sources the set-up script itself, on the machine that runs it. So no variable is stored.
        return driver_launch("axqua.solvers.telemac.driver", self.capabilities.processors, {})

    def progress(self, folder: Path) -> RunProgress | None:
        return progress_of(folder)

    def collect(self, folder: Path, trial: Trial, exit_code: int) -> Outcome:
        log = listing.logged(folder)
        try:
            report = TelemacReport.load(folder)
        except (OSError, ValueError):
            report = TelemacReport()
        if exit_code or report.end_time is None:
            shutil.rmtree(folder / WORK, ignore_errors=True)  # the frames of a killed run
            reason = report.failure or f"the run ended early, with exit code {exit_code}: {listing.cause(log)}"
            raise RunFailedError(reason, report.seconds_reached(listing.last_time(log)))
        variant = self._variant(trial)
        balances = listing.balances(log)[report.balances_given_up :]
        try:
            notes = read_back(variant, KeptFrames(folder, self._built.module, self._built.mesh), log, balances)
        except (RunFailedError, NotKeptError) as error:
            raise RunFailedError(str(error), report.simulated_seconds) from None
        plan = TelemacPlan.load(folder)
        # Key frames are large, and no one may ever ask for the derivatives.
        if plan.keeps_key_frames and self._case.calibration.use_derivatives:
            from axqua.solvers.telemac.derivatives import replace_key_frames  # brings scipy.sparse

            replace_key_frames(folder, variant)
        # Inflow and outflow of a flood differ by nature.
        is_flood = plan.counts_from is not None and variant.forcing.has_hydrograph
        imbalance = None if is_flood else final_imbalance(balances)
        return Outcome(
            simulated_seconds=report.simulated_seconds,
            flux_imbalance=imbalance,
            steady=is_steady(imbalance, self._case.hydrodynamics.flux_tolerance),
            remaining={} if report.ending == "restless" else report.remaining,
            notes=(*notes, *notes_on(variant, self.sites(trial.points), plan, report, balances)),
            details=self._details(variant, plan),
        )

    def _details(self, variant: Variant, plan: TelemacPlan) -> dict[str, Any]:
        forcing, zones = variant.forcing, variant.model.friction.zones
        return {
            "cas": plan.steering[plan.module],
            "results": variant.model.module.result_file,
            "flowrate": forcing.total if plan.counts_from is None else forcing.peak,
            "prescribed_flowrates": forcing.listed(FLOWS),
            "prescribed_elevations": forcing.listed(LEVELS),
            "friction": {str(number): variant.values.zones.get(number, zone.value) for number, zone in zones.items()},
        }

    def frames(self, folder: Path, trial: Trial) -> KeptFrames:
        built = self._built
        plan = fitting_plan(folder, built, trial, self.sites(trial.points))
        return KeptFrames(folder, built.module, built.mesh, plan.counts_from)

    def locate(self, points: Points) -> np.ndarray:
        reasons = super().locate(points)
        if self._built.steering.is_3d and set(AT_HEIGHTS) & set(self._case.calibration.quantities):
            is_buried = np.isnan(points.relative_height) & (points.z < self.bed(points.x, points.y))
            reasons[is_buried] = f"{OUTSIDE}: below the bed"
        return reasons

    def sample(self, folder: Path, trial: Trial) -> Output:
        if not self._built.steering.is_3d:
            return super().sample(folder, trial)
        names = averaged(trial.quantities)
        in_2d = super().sample(folder, replace(trial, quantities=names))
        averages = dict(zip(names, in_2d.values.T, strict=True))
        sites = self.sites(trial.points)
        try:
            table = at_heights(self.frames(folder, trial), sites, trial.points, trial.quantities, averages)
        except NotKeptError as error:
            raise StaleRunError(str(error)) from None
        return Output.of(table, trial.quantities, in_2d.dry)

    def setup(self, trial: Trial, folder: Path | None = None) -> Setup:
        result = KeptFrames(folder, self._built.module, self._built.mesh) if folder else None
        return setup_of(self._variant(trial), result)

    def derivatives(self, folder: Path, trial: Trial) -> Mapping[str, np.ndarray]:
        if trial.situation.roughness_factor:  # they would be those by the scaled values
            return {}
        from axqua.solvers.telemac.derivatives import derivatives_of  # brings scipy.sparse
        from axqua.solvers.telemac.profiles import derivatives_at_heights

        sites = self.sites(trial.points)
        if self._built.steering.is_3d and not trial.smoke and set(AT_HEIGHTS) & set(trial.quantities):
            values = dict(zip(trial.quantities, self.sample(folder, trial).values.T, strict=True))
            return derivatives_at_heights(folder, self._variant(trial), sites, values)
        is_steady = is_steady_run(self._built, trial.situation, sites)
        return {} if trial.smoke else derivatives_of(folder, self._variant(trial), sites, is_steady)

    def deliver(self, folder: Path, trial: Trial) -> None:
        self._variant(trial).deliver(folder)

    def export(self, folder: Path, parameters: Mapping[str, float], edited: Mapping[Path, bytes] | None = None) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        rounded = {name: _rounded(value) for name, value in parameters.items()}
        trial = Trial(rounded, Situation(), Points.none(), (), edited=edited or {})
        replace(self._variant(trial), may_run_on=False).write(folder, {})


def _rounded(value: float) -> float:
    whole_digits = math.floor(math.log10(abs(value))) + 1 if value else 0
    return round(float(value), max(_EXPORTED_DIGITS - whole_digits, _EXPORTED_DECIMALS))


def _refuse_trial_values(case: Case) -> None:
    if (kept := case.results / "case-as-built").is_dir():
        raise InputError(
            f"{kept} shows that a calibration by aXqua 1.1 is running or was killed, so {case.steering_file.parent} "
            "may hold trial values. Copy that folder's files back over the model's, then delete the folder."
        )
