# Gently fits a trained model to data of your own. The network comes from `--init`.
batch_size: 8

optimiser:
  clip: 1.0

pretrain:
  epochs: 0
  learning_rate: 2.0e-4

finetune:
  epochs: 20
  learning_rate: 2.0e-4
  schedule: cosine
  warmup: 0.1

augment:
  flip: true
  yaw: true
