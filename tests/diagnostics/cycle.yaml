inherit: cycle.yaml
steps: []
