"""The parameters that the workbook offers, with limits that suit most rivers."""

from dataclasses import dataclass

TELEMAC, GAIA, OPENFOAM, ANY = "TELEMAC-2D", "GAIA", "OpenFOAM", "any solver"
ZONE, CLASS, LAYER = "zone", "class", "layer"
NIKURADSE_ZONE, OTHER_ZONE = "FRICTION ZONE ks (Nikuradse)", "FRICTION ZONE coefficient (other law)"


@dataclass(frozen=True)
class Entry:
    label: str  # in the drop-down list
    module: str
    name: str  # the parameter's, without its zone or class
    numbered_by: str
    low: float
    high: float
    tip: str


def _telemac(keyword: str, low: float, high: float, tip: str) -> Entry:
    return Entry(keyword, TELEMAC, keyword, "", low, high, tip)


def _gaia(keyword: str, low: float, high: float, tip: str) -> Entry:
    numbered_by = {"CLASSES": CLASS, "LAYERS": LAYER}.get(keyword.split()[0], "")
    return Entry(keyword, GAIA, f"gaia{keyword}", numbered_by, low, high, tip)


def _k_epsilon(name: str, low: float, high: float, standard: float) -> Entry:
    tip = f"The standard value is {standard}. Needs the model kEpsilon, and measured turbulence to be identified."
    return Entry(f"OPENFOAM k-epsilon {name}", OPENFOAM, name, "", low, high, tip)


CATALOGUE = (
    Entry(
        NIKURADSE_ZONE,
        TELEMAC,
        ZONE,
        ZONE,
        0.01,
        0.5,
        "In m. Sand 0.005 to 0.05, gravel 0.05 to 0.3, boulders or scrub up to 1.",
    ),
    Entry(
        OTHER_ZONE,
        TELEMAC,
        ZONE,
        ZONE,
        20,
        45,
        "In the unit of the zone's law. Strickler 20 to 45, Manning 0.022 to 0.05, Chezy 25 to 60.",
    ),
    _telemac(
        "FRICTION COEFFICIENT",
        20,
        45,
        "For a model without zones, in the unit of its law. The limits here are for Strickler.",
    ),
    _telemac(
        "VELOCITY DIFFUSIVITY", 0.001, 1, "In m2/s. The eddy viscosity of turbulence model 1. Use a log-uniform prior."
    ),
    _telemac(
        "ROUGHNESS COEFFICIENT OF BOUNDARIES",
        30,
        100,
        "Needs a law of friction on lateral boundaries. The limits here are for Strickler.",
    ),
    _telemac(
        "PRODUCTION COEFFICIENT FOR SECONDARY CURRENTS", 3, 12, "The default is 7.071. Needs SECONDARY CURRENTS = YES."
    ),
    _telemac(
        "DISSIPATION COEFFICIENT FOR SECONDARY CURRENTS", 0.2, 1, "The default is 0.5. Needs SECONDARY CURRENTS = YES."
    ),
    Entry(
        "POROUS ZONE kf (gain-lose)",
        TELEMAC,
        "f.HMP_KF",
        "",
        1e-4,
        1e-2,
        "In m/s. An assignment HMP_KF in the user Fortran. Use a log-uniform prior.",
    ),
    _gaia("CLASSES SHIELDS PARAMETERS", 0.03, 0.07, "The threshold of motion: 0.047 after Meyer-Peter and Mueller."),
    _gaia("CLASSES SEDIMENT DIAMETERS", 0.001, 0.1, "In m. Keep within the scatter of the class's samples."),
    _gaia("CLASSES HIDING FACTOR", 0.5, 1.5, "The default is 1. Only with the constant hiding factor."),
    _gaia(
        "CLASSES SETTLING VELOCITIES",
        1e-4,
        0.05,
        "In m/s, for suspended load. Silt 0.0001 to 0.003, sand 0.003 to 0.1.",
    ),
    _gaia("CLASSES CRITICAL SHEAR STRESS FOR MUD DEPOSITION", 0.05, 1, "In N/m2. Mud settles below it."),
    _gaia(
        "LAYERS NON COHESIVE BED POROSITY", 0.2, 0.45, "The default is 0.4. Mixed gravel packs more densely than sand."
    ),
    _gaia("LAYERS PARTHENIADES CONSTANT", 1e-5, 5e-3, "In kg/m2/s, the rate of mud erosion. Use a log-uniform prior."),
    _gaia("LAYERS CRITICAL EROSION SHEAR STRESS OF THE MUD", 0.1, 2, "In N/m2. It rises as the mud consolidates."),
    _gaia("MPM COEFFICIENT", 4, 12, "The default is 8. Only with bed-load formula 1."),
    _gaia("RATIO BETWEEN SKIN FRICTION AND MEAN DIAMETER", 1, 4, "The default is 3. Needs a skin friction correction."),
    _gaia("ACTIVE LAYER THICKNESS", 0.02, 0.5, "In m, about one to three times d90. Needs several classes."),
    _gaia(
        "SECONDARY CURRENTS ALPHA COEFFICIENT",
        0.75,
        1,
        "0.75 for a rough bed, 1 for a smooth one. Needs secondary currents.",
    ),
    _gaia("BETA", 0.8, 2, "The default is 1.3. The slope effect after Koch and Flokstra."),
    _gaia("PARAMETER FOR DEVIATION", 0.5, 1.7, "The default is 0.85. The slope effect after Talmon."),
    _gaia("MORPHOLOGICAL FACTOR", 1, 10, "It scales the time of bed change, and is usually fixed."),
    Entry(
        "OPENFOAM ks (bed roughness)",
        OPENFOAM,
        "ks",
        "",
        0.01,
        0.3,
        "In m. At most about 20 times the height of the first cell's centre.",
    ),
    _k_epsilon("Cmu", 0.06, 0.12, 0.09),
    _k_epsilon("C1", 1.2, 1.6, 1.44),
    _k_epsilon("C2", 1.7, 2.1, 1.92),
    _k_epsilon("sigmak", 0.8, 1.3, 1.0),
    _k_epsilon("sigmaEps", 1.0, 1.6, 1.3),
    Entry(
        "discharge_factor",
        ANY,
        "discharge_factor",
        "",
        0.9,
        1.1,
        "Scales all inflows, where the discharge is uncertain.",
    ),
)

# Existing workbooks offer this choice of a formula. It is no number to calibrate, so the list does not.
_NOT_OFFERED = (_gaia("BED-LOAD TRANSPORT FORMULA FOR ALL SANDS", 1, 7, ""),)


def entry_labelled(label: str) -> Entry | None:
    words = label.upper().split()
    if words[:2] == ["FRICTION", "ZONE"]:
        return CATALOGUE[0]
    return next((entry for entry in CATALOGUE + _NOT_OFFERED if entry.label.upper().split() == words), None)
