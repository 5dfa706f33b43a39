"""The wake word over the network. It needs the `serve` extra."""
