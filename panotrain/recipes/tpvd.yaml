# TPVD's training (Yan et al., 2024, supplement, section 4). The jitter's strength is our choice.
model: tpvd
batch_size: 12

optimiser:
  name: adam
  weight_decay: 0

pretrain:
  epochs: 0

finetune:
  epochs: 50
  learning_rate: 5.0e-4
  milestones: [30, 40]

augment:
  flip: true
  jitter: 0.4
