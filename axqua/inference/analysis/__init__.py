"""What a finished calibration means: verdicts, modes, residuals, least squares and sensitivities. Arrays only."""
