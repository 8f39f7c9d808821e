"""The errors a user can cure. The command line prints their message and exits with `exit_code`."""


class MicrogridError(Exception):
    """Base of every error that the toolkit raises on purpose."""

    exit_code = 1


class InputError(MicrogridError, ValueError):
    """Bad input. The message names the file, line or key, the cause and the cure."""

    exit_code = 2


class SolverError(MicrogridError):
    """A solver stopped without an answer that can be trusted."""
