"""Our own versions of the PlanGAN paper's two small tasks, whose goals lie in a plane."""
