"""What a command does: the only place where measurements, solvers, inference, jobs and reports meet."""
