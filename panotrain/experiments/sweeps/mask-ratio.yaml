description: "M3PT, Table 3: patch size and mask ratio"
train: stanford2d3d
set: {patterns: scanning}
runs:
  patch4-ratio0.45: {set: {mask.patch: 4, mask.ratio: 0.45}}
  patch4-ratio0.6: {set: {mask.patch: 4, mask.ratio: 0.6}}
  patch4-ratio0.75: {set: {mask.patch: 4, mask.ratio: 0.75}}
  patch8-ratio0.45: {set: {mask.patch: 8, mask.ratio: 0.45}}
  patch8-ratio0.6: {set: {mask.patch: 8, mask.ratio: 0.6}}
  patch8-ratio0.75: {set: {mask.patch: 8, mask.ratio: 0.75}}
  patch16-ratio0.15: {set: {mask.patch: 16, mask.ratio: 0.15}}
  patch16-ratio0.3: {set: {mask.patch: 16, mask.ratio: 0.3}}
  patch16-ratio0.45: {set: {mask.patch: 16, mask.ratio: 0.45}}
  patch16-ratio0.6: {set: {mask.patch: 16, mask.ratio: 0.6}}
  patch16-ratio0.75: {set: {mask.patch: 16, mask.ratio: 0.75}}
  patch16-ratio0.9: {set: {mask.patch: 16, mask.ratio: 0.9}}
  patch32-ratio0.45: {set: {mask.patch: 32, mask.ratio: 0.45}}
  patch32-ratio0.6: {set: {mask.patch: 32, mask.ratio: 0.6}}
  patch32-ratio0.75: {set: {mask.patch: 32, mask.ratio: 0.75}}
