"""Text-to-text attention models, and the one that writes dates."""
