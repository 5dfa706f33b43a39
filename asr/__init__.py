"""Offline speech recognition."""
