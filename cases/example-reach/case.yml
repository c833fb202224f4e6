# A synthetic gravel reach on the mock solver, 800 m long. It calibrates in seconds:
#   axqua submit . --kind calibration
#   axqua submit . --kind validation
#   axqua submit . --kind prediction
# make_surveys.py made both surveys, from a roughness of 0.06, 0.15 and 0.30 m.
project: {name: Example reach (synthetic)}
solver: mock

ground_truth:
  measurements: survey.csv

calibration:
  calibration_quantities: [WATER DEPTH, SCALAR VELOCITY]
  measurement_error: 0.03
  parameters:  # Nikuradse roughness in m
    - {name: zone1, min: 0.01, max: 0.80, comment: upper channel}
    - {name: zone2, min: 0.01, max: 0.80, comment: lower channel}
    - {name: zone3, min: 0.01, max: 0.80, comment: gravel bars}
  validation:
    - name: High water
      prescribed_flowrate: 45
      sources: [{kind: points, positions: high-water.csv}]
  prediction:
    - {name: Design flood, prescribed_flowrate: 90, discharge_error: 0.05}
