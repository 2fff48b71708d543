seed: 1
steps: []
seed: 2
