description: "M3PT, Table 8: the four sampling patterns"
train: stanford2d3d
pretrain_on: [matterport3d, 3d60]
runs:
  # The paper does not say whether it retrained for each pattern, so both readings are here.
  scanning:
    set: {patterns: scanning}
    test:
      - {cache: stanford2d3d, pattern: scanning}
      - {cache: stanford2d3d, pattern: uniform}
      - {cache: stanford2d3d, pattern: gaussian}
      - {cache: stanford2d3d, pattern: grid}
  uniform: {set: {patterns: uniform}}
  gaussian: {set: {patterns: gaussian}}
  grid: {set: {patterns: grid}}
