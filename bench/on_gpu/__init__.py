"""What bench/gpu runs. Frameworks are imported inside the functions that use them."""
