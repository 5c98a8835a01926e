# For `plangan train four_rooms --preset paper`: the paper's networks and losses, with far fewer updates and rollouts.
env_steps: 17500  # the first 12,500 are random
initial_updates: 5000
updates_per_step: 1
evaluate_every: 2500
evaluation_episodes: 40
collection: {envs: 5}
planning: {copies: 3, sharpness: 5}
