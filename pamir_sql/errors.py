"""What can go wrong besides a bad argument, which is a plain `ValueError`."""

import warnings

# Starts the note on a model's own exception, when `on_error="raise"` passes it on.
REFIT_NOTE = "Raised by the model in refit"


class PamirError(Exception):
    """A failure whose message names the cause and the way out."""


class DatasetUnavailableError(PamirError):
    """A benchmark table could not be downloaded, or is not the pinned file."""


class WarehouseError(PamirError):
    """The warehouse cannot be opened or written."""


class WarehouseBusyError(WarehouseError):
    """Another connection holds the warehouse."""


class ModelError(PamirError):
    """A model gave unusable scores, or its worker died."""


def missing_extra(feature: str, extra: str) -> PamirError:
    return PamirError(
        f"{feature} needs the '{extra}' extra: install pamir-sql[{extra}], "
        f"as in pip install '.[{extra}]' from a checkout"
    )


def warn(message: str) -> None:
    # Unlike `warnings.warn`, this speaks again when a later run fails in the same way.
    warnings.warn_explicit(message, UserWarning, "pamir_sql", 0)
