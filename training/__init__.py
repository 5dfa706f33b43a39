"""Training every network, and making the data for it. It needs the `train` extra."""
