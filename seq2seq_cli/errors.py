"""The one error that is meant for the user's eyes."""


class UserError(Exception):
    """A mistake that the user can mend. Its message gives the place, the problem and the fix."""
