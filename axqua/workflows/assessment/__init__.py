"""What a calibration has found, as statistics, checks and result files."""
