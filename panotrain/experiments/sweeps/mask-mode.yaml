description: "M3PT, Table 2: what is masked, at each patch size"
train: stanford2d3d
set: {patterns: scanning}
grid:
  mask.mode: [colour, depth, independent, shared]
  mask.patch: [4, 8, 16, 32]
