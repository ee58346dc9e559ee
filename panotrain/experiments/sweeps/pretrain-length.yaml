description: "M3PT, Figure 5: epochs of pre-training"
train: stanford2d3d
set: {patterns: scanning}
grid:
  pretrain.epochs: [0, 10, 50, 100, 200, 300, 400, 500, 600]
