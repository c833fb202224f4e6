# A solver of your own, through `solver: command`: one formula for the depth of uniform flow.
#   axqua submit . --kind calibration
# The depths are synthetic (make_survey.py). They fix only Ks * sqrt(Zm - Zv), and the analysis says so.
project: {name: Example flood (synthetic)}
solver: command
command: {run: [python3, flood.py], folder: model}

ground_truth:
  measurements: depths.csv

calibration:
  calibration_quantities: [WATER DEPTH]
  measurement_error: 0
  instrument_error: {WATER DEPTH: 0.5}
  error_model: independent
  parameters:
    - {name: Ks, min: 5, max: 50, prior: normal, mean: 20, sd: 5, unit: m^(1/3)/s, comment: Strickler coefficient}
    - {name: Zv, min: 45, max: 53, prior: normal, mean: 49, sd: 1, unit: m, comment: bed level downstream}
    - {name: Zm, min: 47, max: 57, prior: normal, mean: 51, sd: 1, unit: m, comment: bed level upstream}
