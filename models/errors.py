class OddsightError(Exception):
    """A fault whose message names its cause in words fit for a user."""
