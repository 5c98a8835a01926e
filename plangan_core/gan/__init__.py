"""PlanGAN (Charlesworth and Montana, NeurIPS 2020): its networks, losses and planner."""
