description: "A narrow GuideNet on rooms: M3PT against from scratch, for equal total steps"
# panosynth generate rooms -o rooms --count 500 --size 128x64
train: rooms
set:
  model: guidenet
  width: 0.125
  batch_size: 8
  mask.patch: 4         # the paper's 16, at a quarter of its width
  optimiser.clip: 1.0
  pretrain: {learning_rate: 4.0e-3, schedule: cosine, warmup: 0.05}
  finetune: {learning_rate: 4.0e-3, schedule: cosine, warmup: 0.05}
  validation.every: 3
  runtime.tensorboard: false
runs:
  m3pt: {set: {pretrain.epochs: 9, finetune.epochs: 3}}    # three to one, as in the paper
  scratch: {set: {pretrain.epochs: 0, finetune.epochs: 12}}
grid:
  seed: [0, 1, 2]
