"""The failures that users are told about in one message, each with its exit status."""


class TriadsError(Exception):
    """The run could not finish."""

    exit_status = 1


class InputError(TriadsError):
    """Bad input or bad usage. The message names the cause and the remedy."""

    exit_status = 2


class FitError(TriadsError):
    """A null model could not be fitted to one layer."""


class LayersFailed(TriadsError):
    """Some layers have no results. The others are finished."""
