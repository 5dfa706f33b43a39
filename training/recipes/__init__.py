"""The recipes that rebuild every shipped weight."""
