"""Which method trains a task."""

from plangan_core.errors import InputError
from plangan_core.tasks.pose_task import PoseTask
from plangan_core.tasks.task import Task
from plangan_core.training.discovering_trainer import DiscoveringTrainer
from plangan_core.training.plangan_trainer import PlanGanTrainer
from plangan_core.training.push_trainer import PushTrainer
from plangan_core.training.settings import PushSettings, RunSettings, Settings
from plangan_core.training.trainer import Trainer


def make_trainer(task: Task, settings: RunSettings) -> Trainer:
    if isinstance(task, PoseTask) and isinstance(settings, PushSettings):
        return PushTrainer(task, settings)
    if not isinstance(task, PoseTask) and isinstance(settings, Settings):
        return (DiscoveringTrainer if settings.discovery else PlanGanTrainer)(task, settings)
    goals = "poses" if isinstance(task, PoseTask) else "points"
    raise InputError(f"the goals of {task.name} are {goals}, and this run's settings are for the other kind")
