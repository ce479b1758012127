"""What this machine gives a process."""

import os
import sys


def cores() -> int:
    """Those that this process may use, which under taskset or Slurm are not all."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
