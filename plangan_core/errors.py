"""Failures that a user can cure. Each message names the thing, the cause and the cure."""


class PlanganError(Exception):
    """The base of every error that this package raises on purpose."""


class InputError(PlanganError, ValueError):
    """An argument, setting or hand-written file is not acceptable."""


class StoredFileError(PlanganError):
    """A model, checkpoint or memory file is missing, damaged, foreign or too new."""


class MissingDependencyError(PlanganError, ImportError):
    """An optional library is needed and is not installed."""


class DeviceError(PlanganError):
    """A GPU was asked for, and cannot be used."""
