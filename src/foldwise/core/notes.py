"""What a run tells its user besides figures. It travels as a code with arguments, and `report` words it."""

from typing import Any


class Note:
    """One thing that was understood, left out or is in doubt. Code may test its `code`, never its words."""

    def __init__(self, code: str, **arguments: Any) -> None:
        self.code = code
        self.arguments = arguments

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Note) and (self.code, self.arguments) == (other.code, other.arguments)

    def __hash__(self) -> int:
        return hash(
            (self.code, frozenset(value for value in self.arguments.values() if isinstance(value, str)))
        )

    def __repr__(self) -> str:
        return f"Note({self.code!r}, **{self.arguments!r})"
