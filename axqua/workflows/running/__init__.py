"""From trials to runs: reusing the finished ones, and making and judging the others."""
