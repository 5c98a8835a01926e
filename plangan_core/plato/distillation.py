"""Distils a trained run's planner into a student."""

from dataclasses import dataclass

import numpy as np
import torch
from tqdm import tqdm

from plangan_core.plato.learner import SupervisedLearner
from plangan_core.plato.loop import Iterations, teach
from plangan_core.plato.methods import METHODS, DistillSettings
from plangan_core.plato.plangan_teacher import PlanganTeacher
from plangan_core.plato.practice import Practice
from plangan_core.plato.student import Student
from plangan_core.training.plangan_trainer import PlanGanTrainer

ITERATIONS = 10
_ROBOTS = 20
_HIDDEN = 64
_UPDATES_PER_STEP = 0.2  # while collecting, and as many again at the end


@dataclass(frozen=True)
class Distillation:
    student: Student
    env_steps: int
    unsafe_events: list[int]  # in each iteration


def distill(run: PlanGanTrainer, settings: DistillSettings) -> Distillation:
    torch.manual_seed(settings.seed)
    task, rng = run.task, np.random.default_rng(settings.seed)
    positions = task.positions or range(task.spec.observation_dim)
    examples = [episode.observations for episode in run.episodes]
    student = Student(run.representation, positions, examples, _HIDDEN)
    policy, dynamics = SupervisedLearner(student.policy), SupervisedLearner(student.dynamics)

    robots = min(_ROBOTS, settings.env_steps // ITERATIONS)
    practice = Practice(run, student, dynamics, robots, settings.position_noise_m, rng)
    updates = round(_UPDATES_PER_STEP * settings.env_steps)
    schedule = Iterations(ITERATIONS, settings.env_steps // (ITERATIONS * robots), updates // ITERATIONS)
    lessons = teach(practice, PlanganTeacher(run), policy, METHODS[settings.method], settings.kl_weight, schedule, rng)
    unsafe_events = list(tqdm(lessons, total=ITERATIONS, unit="iteration"))
    policy.fit(updates)
    dynamics.fit(updates // 2)
    for weights in student.requires_grad_(False).parameters():
        weights[weights.abs() < 1e-9] = 0  # unused ones decay into denormal numbers, which some processors are slow at
    return Distillation(student, ITERATIONS * schedule.steps * robots, unsafe_events)
