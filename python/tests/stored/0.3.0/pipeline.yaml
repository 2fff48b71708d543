seed: 5
steps: [random crop: {size: 6}, horizontal flip]
data: {shuffle: true, batch size: 2}
