"""Batches that an earlier release left waiting."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pamir_sql.storage.batches import Record


def upgraded(records: list["Record"], version: int) -> list["Record"]:
    """The records of a batch of format `version`, as the current tables take them."""
    return records
