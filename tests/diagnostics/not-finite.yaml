steps:
  - gamma: {gamma: .nan}
  - rotate: {angle: [0, .inf]}
