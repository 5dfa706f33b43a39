"""How words sound: phonemes, and the dictionary that gives them."""
