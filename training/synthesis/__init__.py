"""Making a wake-word dataset: voices, what they say, and the scenes that they are mixed into."""
