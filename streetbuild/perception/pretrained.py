"""Models that are fetched from Hugging Face by name."""

from typing import Any

from streetbuild.errors import StreetbuildError


def pretrained(kind: str, name: str) -> Any:
    """`kind` is a class of `transformers`."""
    import transformers

    # Loading a part of a model would list every weight of the rest as unexpected.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        return getattr(transformers, kind).from_pretrained(name)
    except OSError as error:
        raise StreetbuildError(f"{name} cannot be loaded; the first use downloads it: {error}") from error
