# A synthetic gravel reach for real TELEMAC-2D, with a tributary and a gravel bar:
#   axqua submit . --kind calibration
#   axqua submit . --kind validation
# make_example.py made the mesh and the three surveys, from a roughness of 0.06, 0.15 and 0.30 m.
project:
  name: Synthetic gravel reach
solver: telemac
telemac:
  steering_file: model/steady.cas
  # pysource: ~/telemac/pysource.sh   # if TELEMAC is not active in your shell

ground_truth:
  measurements: surveys/mean-flow.csv   # at the 2 + 10 m3/s of the steering file

calibration:
  calibration_quantities: [WATER DEPTH, SCALAR VELOCITY]   # add TURBULENT ENERG. to fit it too
  extraction_quantities: [TURBULENT ENERG.]
  measurement_error: 0.03
  parameters:   # Nikuradse roughness in m
    - {name: zone1, min: 0.02, max: 0.50, comment: upper bed}
    - {name: zone2, min: 0.02, max: 0.50, comment: lower bed and tributary}
    - {name: zone3, min: 0.02, max: 0.50, comment: gravel bar}
  discharges:
    - name: high flow
      prescribed_flowrate: 24   # split as in the steering file
      prescribed_elevation: 101.05
      sources: [{positions: surveys/high-flow.csv}]
  validation:
    - name: tributary flood
      inflows: {1: 4.5, 3: 12.5}   # by liquid boundary number
      prescribed_elevation: 100.9
      sources: [{positions: surveys/tributary-flood.csv}]
