"""What is known in memory: the state of each finding in each checkout, and ranking. No I/O."""
