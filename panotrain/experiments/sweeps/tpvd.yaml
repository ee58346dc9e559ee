description: "TPVD's supplement, Table 3: train on NYUv2, test on SUN RGB-D by sensor"
recipe: tpvd
train: nyuv2
test: [nyuv2, sunrgbd-kv1, sunrgbd-xtion]
runs:
  tpvd: {}
