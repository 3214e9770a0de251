"""What a source is: a class with a model of its settings, a `check` and a `fetch`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Generic, TypeVar

from rca_mcp.sources.fetch import Fetch
from rca_mcp.sources.settings import SourceSettings

S = TypeVar("S", bound=SourceSettings)


class DataSource(ABC, Generic[S]):
    """One system to read from. Making one opens nothing.

    Several pullers may use a source at once, so what it must remember about a snapshot goes in `Fetch.memory`.
    Its methods raise `SourceError` with one line that names the cause.
    """

    settings_model: ClassVar[type[SourceSettings]] = SourceSettings
    tables: ClassVar[tuple[str, ...]] = ()
    """The tables whose tools warn the agent when this source has failed."""
    has_history: ClassVar[bool] = True
    """Whether it can be asked for a range of time. If not, it is asked once in every pull, for the whole window."""
    runs_last: ClassVar[bool] = False
    """Whether it needs the rows of the other sources, and so waits for them."""

    def __init__(self, name: str, settings: S) -> None:
        self.name, self.settings = name, settings

    @property
    def fields(self) -> Mapping[str, str]:
        """The field of each role, for the readers."""
        return self.settings.fields

    @abstractmethod
    def check(self, fetch: Fetch) -> str:
        """Tests the connection with a cheap request, and says in a few words what is there."""

    @abstractmethod
    def fetch(self, fetch: Fetch) -> None:
        """Gives `fetch` the records of `fetch.range`, and notes whatever it leaves out."""

    def fetch_firing(self, fetch: Fetch) -> None:
        """Gives `fetch.set_alerts` the alerts that fire now, if the source has any, with a cheap request."""
        return

    def members(self, fetch: Fetch) -> "Sequence[DataSource[Any]]":
        """The sources behind this one, which are then pulled as if they had been listed."""
        return ()

    def close(self) -> None:
        """Frees its connections."""
        return
