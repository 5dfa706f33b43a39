"""Thin servers over the library: Wyoming for Home Assistant, and HTTP. They need the `serve` extra."""
