"""Measuring a model on labelled examples, and explaining its mistakes."""
