"""Connectionist temporal classification: reading letters off the encoder, without the decoder."""
