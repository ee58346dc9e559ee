description: "M3PT, Table 7: train on one dataset, test on all three"
set: {patterns: scanning}
test: [matterport3d, stanford2d3d, 3d60]
grid:
  train: [matterport3d, stanford2d3d, 3d60]
