"""From a Whisper checkpoint on the hub or in a folder to graphs that run."""
