seed: 0
env_steps: 100
task_knowledge: true
initial_updates: 1000
data_updates: 200
updates_per_step: 0.1
evaluate_every: 2000
evaluation_episodes: 1
threads: 1
device: cpu
collection:
  envs: 2
  round_steps: 100
  random_episodes: 3
  moved: 0.4
  keep_unmoved: true
  action_noise: 0.3
  chain_goals: true
  join_goals: false
  linger_steps: 0
  wander: []
hindsight:
  mean_steps_ahead: 12.0
  min_displacement: 0.3
  on_arrival: true
  min_step: 0.0
  recency: 4.0
  rarity: 0.0
networks:
  members: 2
  hidden: 8
  noise_dim: 4
  batch_norm: false
  spectral_norm: false
learner:
  tau: 1
  gan_loss: non_saturating
  regression_loss: huber
  regulariser: 1.0
  instance_noise: 0.15
  gan_batch: 64
  model_batch: 128
  generator_lr: 0.001
  discriminator_lr: 0.002
  model_lr: 0.004
  gan_beta2: 0.99
  l2: 0.0
  averaging: 0.99
planning:
  proposals: 4
  copies: 2
  horizon: 2
  dynamics_by_generators: false
  members: shared
  sharpness: 5.0
  distance_cost: 0.25
  discount: 1.0
  distance_limit:
  detour_cost: 0.5
  lead_in_cost: 0.15
  outside_cost: 10.0
  stop_within: 0.6
