"""What `generate` measures of each sample, and `inspect` summarises."""
