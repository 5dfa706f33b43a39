"""Where speech starts and ends, for files and live audio alike."""
