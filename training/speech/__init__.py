"""Training the recognizer on labelled recordings: `asr train` and `asr export`."""
