# The paper's data and its number of updates for Push, with no structure and no task knowledge, on the compact networks.
env_steps: 300000
task_knowledge: false
initial_updates: 100000
updates_per_step: 5
evaluate_every: 20000
evaluation_episodes: 100
collection: {envs: 16, random_episodes: 250, moved: 1, keep_unmoved: false, action_noise: 0.2}
hindsight: {mean_steps_ahead: 15, min_displacement: 0.3, on_arrival: true, recency: 2}
learner: {regulariser: 0, model_lr: 0.001, generator_lr: 0.0005, discriminator_lr: 0.001, averaging: 0.998}
planning: {proposals: 18, copies: 3, horizon: 20}
