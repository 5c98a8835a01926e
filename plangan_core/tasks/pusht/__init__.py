"""gym-pusht's Push-T as a task. Lengths are its pixels."""
