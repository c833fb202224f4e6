# A synthetic straight channel, 30 m x 3 m with 0.8 m of water and 1.8 m3/s, in two forms. With OpenFOAM active:
#   axqua submit . --kind calibration    on the rigid-lid case, with simpleFoam
#   axqua submit . --kind verification   on the free-surface case, with interFoam
#   axqua submit . --kind validation
# make_surveys.py made both surveys, from a Ks of 0.08 m.
project: {name: Example channel (synthetic)}
solver: openfoam
openfoam: {case: lid, vof_case: vof, bed_patch: bed}

ground_truth:
  measurements: survey.csv

calibration:
  calibration_quantities: [VELOCITY U]
  extraction_quantities: [TURBULENT ENERG.]
  measurement_error: 0.02
  max_runs: 10
  parameters:
    - {name: ks, min: 0.005, max: 0.4, prior: log-uniform}
  validation:
    - name: Higher flow
      prescribed_flowrate: 2.7
      sources: [{kind: points, positions: higher-flow.csv}]
