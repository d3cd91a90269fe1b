"""The failures that a user can act on."""


class StreetbuildError(Exception):
    """A job could not finish. The command line prints the message and exits with status 1."""


class InputError(StreetbuildError):
    """An input is unusable. The command line prints the message and exits with status 2."""


class ImageError(StreetbuildError):
    """One image cannot be read. A job lists it in `errors/` and goes on."""
