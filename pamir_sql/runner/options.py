"""The options that both protocols share."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from pamir_sql import checks
from pamir_sql.models.frames import FRAMES
from pamir_sql.spelling import option


@dataclass(kw_only=True)
class Options:
    max_n: int | str | None
    on_error: str
    keep: str = "all"
    name: str | None
    tags: Mapping[str, Any] | None
    frame: str
    n_jobs: int | None
    client: Any
    timeout: float | None
    resume: bool | str
    extend: bool = False
    verbose: bool

    def __post_init__(self) -> None:
        if self.max_n is not None and self.max_n != "auto":
            self.max_n = checks.whole("max_n", self.max_n)
        checks.one_of("on_error", self.on_error, ("warn", "ignore", "raise"))
        checks.one_of("keep", self.keep, ("all", "committed"))
        checks.one_of("frame", self.frame, tuple(FRAMES))
        if self.name is not None:
            checks.text("name", self.name)
        self.tags = checks.tags(self.tags)
        if not isinstance(self.resume, bool | str):
            raise ValueError(f"resume must be True, False or a run_id; got {self.resume!r}")
        if checks.flag("extend", self.extend) and isinstance(self.resume, str):
            raise ValueError(
                f"{option('extend')} adds to a finished run, so it cannot go with an unfinished "
                "one to resume: finish that first"
            )

    def continuing(self, run: Mapping[str, Any]) -> Self:
        """These options, with the stored `run`'s in place of those that are at their default."""
        return replace(
            self,
            name=self.name or run["model"],
            keep=run["keep"] if self.keep == "all" else self.keep,
            frame=run["frame"] if self.frame == "pandas" and run["frame"] else self.frame,
        )
