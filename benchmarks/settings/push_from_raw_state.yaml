# For `--preset paper`: its data and its number of updates, with networks, losses and plans that fit in 90 minutes.
evaluate_every: 20000
evaluation_episodes: 100
collection: {envs: 16}
hindsight: {mean_steps_ahead: 15, min_displacement: 0.3, on_arrival: true, recency: 2}
networks: {hidden: 128, noise_dim: 4, batch_norm: false, spectral_norm: false}
learner:
  tau: 1
  gan_loss: non_saturating
  regression_loss: huber
  regulariser: 0
  instance_noise: 0.15
  gan_batch: 64
  model_batch: 128
  generator_lr: 0.0005
  discriminator_lr: 0.001
  gan_beta2: 0.99
  l2: 0
  averaging: 0.998
planning:
  proposals: 18
  copies: 3
  horizon: 20
  dynamics_by_generators: false
  members: fixed
  sharpness: 5
  distance_cost: 0.25
