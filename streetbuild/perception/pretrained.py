"""Models that are fetched from Hugging Face by name."""

from contextlib import suppress
from typing import Any

from streetbuild.errors import StreetbuildError


def pretrained(kind: str, name: str) -> Any:
    """`kind` is a class of `transformers`. Nothing is fetched once the model is in the cache."""
    import transformers

    # Loading a part of a model would list every weight of the rest as unexpected.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    load = getattr(transformers, kind).from_pretrained
    with suppress(OSError, ValueError):  # or every worker would ask the hub whether its copy is the latest
        return load(name, local_files_only=True)
    try:
        return load(name)
    except OSError as error:
        raise StreetbuildError(f"{name} cannot be loaded; the first use downloads it: {error}") from error
