"""The queue, its worker, and the back ends that execute a run."""
