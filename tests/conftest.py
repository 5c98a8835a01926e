import os

# Before numpy and MuJoCo are imported: the two suites run side by side, and there is no screen.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("MUJOCO_GL", "egl")
