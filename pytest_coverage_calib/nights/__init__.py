"""What is read after the runs: JSON reports over time, and baselines under review."""
