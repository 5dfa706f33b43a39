"""Transcribing many files: finding them, sharing them among cores or machines, and writing each exactly once."""
