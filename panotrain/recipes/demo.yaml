# Both stages on a narrow GuideNet, sized for about 200 rooms at 128×64 on a CPU.
model: guidenet-small
width: 0.25
batch_size: 8

optimiser:
  clip: 1.0

mask:
  patch: 4

pretrain:
  epochs: 4
  learning_rate: 4.0e-3
  schedule: cosine
  warmup: 0.1

finetune:
  epochs: 14
  learning_rate: 4.0e-3
  schedule: cosine
  warmup: 0.05

augment:
  flip: true
  yaw: true
