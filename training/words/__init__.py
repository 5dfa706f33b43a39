"""Training one wake word on top of the listener."""
