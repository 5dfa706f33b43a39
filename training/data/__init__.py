"""What the networks learn from: packed speech, augmentation, generated pairs and wake-word datasets."""
