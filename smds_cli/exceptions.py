"""The failures that smds explains to its user, each with its exit code."""


class SmdsError(Exception):
    """A failure whose message names the cause and the remedy."""

    exit_code = 1


class InputError(SmdsError):
    """A log or an output folder cannot be used."""


class NoLogError(InputError):
    """A file holds no requests, so nothing is lost by skipping it."""


class MissedError(InputError):
    """Some input could not be read. The rest is stored and written, and gave the `result`."""

    result: object = None


class StateError(SmdsError):
    """The store is damaged, too new, or was made with other settings."""


class ConfigError(SmdsError):
    """A setting or an argument is wrong."""

    exit_code = 2


class BusyError(SmdsError):
    """Another run holds the store's lock."""

    exit_code = 75
