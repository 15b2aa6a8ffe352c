class CannotStart(Exception):
    """Start-up failed. The message names the cause and the next step."""
