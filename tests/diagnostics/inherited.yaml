inherit: units.yaml
set:
  steps.normalize.std: [1, 2]
