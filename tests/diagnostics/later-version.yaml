version: 2
steps: []
