"""The one error that is the user's to fix."""


class InputError(ValueError):
    """Bad usage or input. The message names the file, place and cause; commands print it and exit with status 2."""
