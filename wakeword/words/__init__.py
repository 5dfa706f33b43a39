"""What a word is: its card, the listener that it runs on, the scales that score it, and those that ship."""
