# The bundled model: supervised training on crops of procedural rooms, made to look scanned.
model: panofill
batch_size: 3         # frames, each of which gives scan_faults.crops crops

optimiser:
  name: muon
  betas: [0.9, 0.99]
  weight_decay: 0.08
  clip: 0.25

pretrain:
  epochs: 0

finetune:
  epochs: 14
  learning_rate: 4.0e-3
  schedule: linear
  warmup: 0.01
  average: 0.998

scan_faults:
  crop: 128
  crops: 2
  at_edges: 0.75
  patterns:           # with how often each is drawn
    scanning: 32
    scanning:footprint=point: 2
    scanning:density=0.02: 2
    grid: 4
    gaussian: 4
    uniform: 5
    uniform:points=2000: 4
    uniform:points=500: 4
    lidar: 4
    lidar:beams=16,fov=30: 4
    lidar:fov=45,tilt=-10: 2
    lowres: 2
    lowres:factor=8: 2
    holes: 3
    holes:poles=40,glossy=0.2: 4
    holes+scanning: 2
    holes+noise: 3
    noise:sigma=0.02: 2
    holes+uniform:density=0.3+noise:sigma=0.002: 3
    holes+lidar:beams=64,fov=120,step=1.5+noise:sigma=0.003: 4
    scanning+noise: 3
    uniform+noise:sigma=0.02: 2

augment:
  crop: [128, 128]    # lets caches of any size and camera share a batch

validation:
  limit: 32
