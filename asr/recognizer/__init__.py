"""Speech to text: windows of audio through the Whisper graphs and the search."""
