"""Run the free-surface case at the calibrated values, and compare it with the rigid lid."""

from pathlib import Path

import axqua

print(*axqua.verify(Path(__file__).parent)["notes"], sep="\n")
