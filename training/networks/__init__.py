"""Every network, once, in PyTorch."""
