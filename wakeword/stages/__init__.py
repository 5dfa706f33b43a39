"""From audio to a verdict: spotting candidates, verifying them, and choosing between rival words."""
