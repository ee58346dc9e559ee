# Multi-modal masked pre-training as published (Yan et al., 2022, section 3.2 and appendix B).
# Every other recipe starts from these values.
model: guidenet
width: 1.0            # multiplies every channel count
colour_only: false    # ignore sparse depth
seed: 0
batch_size: 92        # over all ranks
patterns: []          # none named: each cache's first

optimiser:
  name: adamw
  betas: [0.9, 0.999]
  weight_decay: 0.01
  clip: null

mask:
  mode: shared
  patch: 16
  ratio: 0.75

pretrain:
  epochs: 300
  learning_rate: 1.0e-3
  schedule: cyclic
  half_cycle: 20
  final_rate: 1.0e-5

finetune:
  epochs: 100
  learning_rate: 1.0e-3
  schedule: steps
  milestones: [50, 100, 150]

validation:
  every: 1            # epochs; a stage's last epoch is always validated
  limit: null         # samples
  metric: rmse_mm     # chooses the fine-tuned weights

runtime:
  device: auto
  precision: auto
  compile: auto
  workers: auto
  micro_batch: auto
  checkpoint_minutes: 15
  tensorboard: true
