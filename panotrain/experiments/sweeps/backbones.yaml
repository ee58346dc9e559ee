description: "M3PT, Table 5 and Figure 7: each network on colour, with depth, and with M3PT"
set: {patterns: scanning}
runs:
  colour: {set: {pretrain.epochs: 0, colour_only: true}}
  depth: {set: {pretrain.epochs: 0}}
  m3pt: {pretrain_on: [matterport3d, stanford2d3d, 3d60]}
grid:
  model: [unifuse, hohonet-resnet, hohonet-hardnet, enet, penet, guidenet]
  train: [matterport3d, stanford2d3d, 3d60]
