dest_size: "64"
RandomCrop: yes
shared-crops: no
crop size: None
subsample: {N: 16.0, sampling: Halton}
extras: [{name: blurred, min: 0, max: 1, N: 2}]
