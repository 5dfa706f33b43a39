"""The one exception that means "the input or the machine is at fault, not the program"."""


class AuricleError(Exception):
    """A fault that the user can mend. Its message is one line: the value at fault and the way out."""
