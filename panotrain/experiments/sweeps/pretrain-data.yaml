description: "M3PT, Table 4: no pre-training, on the dataset itself, or on all three"
set: {patterns: scanning}
runs:
  scratch100: {set: {pretrain.epochs: 0}}
  scratch400: {set: {pretrain.epochs: 0, finetune.epochs: 400}}
  own: {}
  all: {pretrain_on: [matterport3d, stanford2d3d, 3d60]}
grid:
  train: [matterport3d, stanford2d3d, 3d60]
