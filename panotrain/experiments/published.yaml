# M3PT's results (Yan et al., 2022), each with the run of a built-in sweep that repeats it.
# A row is: run, the dataset tested on, then one figure for each of `metrics`.
size: [512, 256]
max_depth: 10         # our choice: the paper states no cap
counts:
  matterport3d: {train: 5636, test: 1527}
  stanford2d3d: {train: 1040, test: 373, pretrain_only: 955}  # without area 3, which 3D60 holds out
  3d60: {train: 6669, test: 1831}

tables:
  - source: Table 2
    sweep: mask-mode
    metrics: [rmse_mm]
    rows:
      - [colour-patch4, stanford2d3d, 195.7]
      - [colour-patch8, stanford2d3d, 198.1]
      - [colour-patch16, stanford2d3d, 194.0]
      - [colour-patch32, stanford2d3d, 196.2]
      - [depth-patch4, stanford2d3d, 190.7]
      - [depth-patch8, stanford2d3d, 177.6]
      - [depth-patch16, stanford2d3d, 186.1]
      - [depth-patch32, stanford2d3d, 203.3]
      - [independent-patch4, stanford2d3d, 183.4]
      - [independent-patch8, stanford2d3d, 178.5]
      - [independent-patch16, stanford2d3d, 182.2]
      - [independent-patch32, stanford2d3d, 193.0]
      - [shared-patch4, stanford2d3d, 166.8]
      - [shared-patch8, stanford2d3d, 168.9]
      - [shared-patch16, stanford2d3d, 167.6]
      - [shared-patch32, stanford2d3d, 169.9]

  - source: Table 3
    sweep: mask-ratio
    metrics: [rmse_mm]
    rows:
      - [patch4-ratio0.45, stanford2d3d, 172.4]
      - [patch4-ratio0.6, stanford2d3d, 170.3]
      - [patch4-ratio0.75, stanford2d3d, 168.8]
      - [patch8-ratio0.45, stanford2d3d, 171.2]
      - [patch8-ratio0.6, stanford2d3d, 169.3]
      - [patch8-ratio0.75, stanford2d3d, 168.9]
      - [patch16-ratio0.15, stanford2d3d, 173.5]
      - [patch16-ratio0.3, stanford2d3d, 169.4]
      - [patch16-ratio0.45, stanford2d3d, 168.9]
      - [patch16-ratio0.6, stanford2d3d, 169.7]
      - [patch16-ratio0.75, stanford2d3d, 167.6]
      - [patch16-ratio0.9, stanford2d3d, 169.3]
      - [patch32-ratio0.45, stanford2d3d, 173.7]
      - [patch32-ratio0.6, stanford2d3d, 172.4]
      - [patch32-ratio0.75, stanford2d3d, 169.9]

  - source: Figure 5
    sweep: pretrain-length
    metrics: [rmse_mm]
    rows:
      - [epochs0, stanford2d3d, 196.7]
      - [epochs10, stanford2d3d, 186.8]
      - [epochs50, stanford2d3d, 179.2]
      - [epochs100, stanford2d3d, 173.9]
      - [epochs200, stanford2d3d, 170.4]
      - [epochs300, stanford2d3d, 167.6]
      - [epochs400, stanford2d3d, 166.3]
      - [epochs500, stanford2d3d, 165.7]
      - [epochs600, stanford2d3d, 165.2]

  - source: Table 4
    sweep: pretrain-data
    metrics: [rmse_mm]
    rows:
      - [scratch100-matterport3d, matterport3d, 168.1]
      - [scratch400-matterport3d, matterport3d, 168.5]
      - [own-matterport3d, matterport3d, 146.2]
      - [all-matterport3d, matterport3d, 138.9]
      - [scratch100-stanford2d3d, stanford2d3d, 196.7]
      - [scratch400-stanford2d3d, stanford2d3d, 196.3]
      - [own-stanford2d3d, stanford2d3d, 167.6]
      - [all-stanford2d3d, stanford2d3d, 149.0]
      - [scratch100-3d60, 3d60, 159.9]
      - [scratch400-3d60, 3d60, 160.2]
      - [own-3d60, 3d60, 142.3]
      - [all-3d60, 3d60, 127.2]

  - source: Table 5
    sweep: backbones
    metrics: [mre, mae_mm, rmse_mm, rmse_log10, delta1, delta2, delta3]
    rows:
      - [depth-unifuse-matterport3d, matterport3d, 0.0475, 95.2, 229.1, 0.0381, 0.9710, 0.9924, 0.9970]
      - [depth-hohonet-resnet-matterport3d, matterport3d, 0.0355, 75.0, 199.2, 0.0311, 0.9806, 0.9945, 0.9977]
      - [depth-hohonet-hardnet-matterport3d, matterport3d, 0.0406, 85.7, 215.5, 0.0337, 0.9772, 0.9938, 0.9975]
      - [depth-enet-matterport3d, matterport3d, 0.1317, 242.4, 319.6, 0.0730, 0.9141, 0.9922, 0.9969]
      - [depth-penet-matterport3d, matterport3d, 0.0493, 91.5, 248.0, 0.0350, 0.9728, 0.9935, 0.9970]
      - [depth-guidenet-matterport3d, matterport3d, 0.0438, 87.2, 192.9, 0.0327, 0.9806, 0.9948, 0.9981]
      - [m3pt-guidenet-matterport3d, matterport3d, 0.0164, 36.2, 138.9, 0.0193, 0.9927, 0.9976, 0.9990]
      - [depth-unifuse-stanford2d3d, stanford2d3d, 0.0489, 93.4, 216.2, 0.0392, 0.9661, 0.9919, 0.9973]
      - [depth-hohonet-resnet-stanford2d3d, stanford2d3d, 0.0677, 123.9, 242.5, 0.0478, 0.9463, 0.9862, 0.9959]
      - [depth-hohonet-hardnet-stanford2d3d, stanford2d3d, 0.0695, 127.9, 254.8, 0.0497, 0.9434, 0.9852, 0.9957]
      - [depth-enet-stanford2d3d, stanford2d3d, 0.1645, 299.3, 415.3, 0.1590, 0.8471, 0.9130, 0.9878]
      - [depth-penet-stanford2d3d, stanford2d3d, 0.0530, 95.9, 200.6, 0.0404, 0.9694, 0.9934, 0.9981]
      - [depth-guidenet-stanford2d3d, stanford2d3d, 0.0506, 92.1, 196.7, 0.0380, 0.9689, 0.9926, 0.9978]
      - [m3pt-guidenet-stanford2d3d, stanford2d3d, 0.0274, 52.9, 149.0, 0.0263, 0.9859, 0.9963, 0.9988]
      - [depth-unifuse-3d60, 3d60, 0.0446, 94.1, 215.6, 0.0342, 0.9749, 0.9947, 0.9984]
      - [depth-hohonet-resnet-3d60, 3d60, 0.0338, 75.6, 196.9, 0.0294, 0.9818, 0.9954, 0.9983]
      - [depth-hohonet-hardnet-3d60, 3d60, 0.0376, 81.9, 205.8, 0.0317, 0.9788, 0.9947, 0.9981]
      - [depth-enet-3d60, 3d60, 0.0961, 190.2, 272.9, 0.0558, 0.9706, 0.9956, 0.9983]
      - [depth-penet-3d60, 3d60, 0.0680, 120.3, 233.9, 0.0321, 0.9743, 0.9926, 0.9980]
      - [depth-guidenet-3d60, 3d60, 0.0689, 144.2, 239.3, 0.0418, 0.9711, 0.9954, 0.9987]
      - [m3pt-guidenet-3d60, 3d60, 0.0144, 34.1, 127.2, 0.0165, 0.9944, 0.9985, 0.9995]

  - source: Table 7
    sweep: cross-dataset
    metrics: [rmse_mm]
    rows:
      - [stanford2d3d, stanford2d3d, 167.7]
      - [matterport3d, stanford2d3d, 159.4]
      - [3d60, stanford2d3d, 248.5]
      - [stanford2d3d, matterport3d, 254.7]
      - [matterport3d, matterport3d, 146.2]
      - [3d60, matterport3d, 224.3]
      - [stanford2d3d, 3d60, 262.6]
      - [matterport3d, 3d60, 151.9]
      - [3d60, 3d60, 142.3]

  - source: Table 8
    sweep: patterns
    metrics: [mre, mae_mm, rmse_mm, rmse_log10, delta1, delta2, delta3]
    rows:
      - [scanning, stanford2d3d, 0.0274, 52.9, 149.0, 0.0263, 0.9859, 0.9963, 0.9988]
      - [uniform, stanford2d3d, 0.0598, 121.3, 227.7, 0.0398, 0.9764, 0.9955, 0.9984]
      - [gaussian, stanford2d3d, 0.0563, 115.4, 221.3, 0.0384, 0.9783, 0.9957, 0.9984]
      - [grid, stanford2d3d, 0.0511, 104.6, 195.8, 0.0335, 0.9851, 0.9972, 0.9991]
