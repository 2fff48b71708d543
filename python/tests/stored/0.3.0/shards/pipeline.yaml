seed: 5
variables: {size: {by aspect: [[4, 6], [6, 4]]}}
inputs: {image: {kind: image}, caption: {kind: text}}
steps: [random crop: {size: $size}]
data: {source: {image: png, caption: txt}, shuffle: true, batch size: 2}
