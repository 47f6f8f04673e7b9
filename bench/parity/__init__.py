"""What bench/accuracy runs."""
