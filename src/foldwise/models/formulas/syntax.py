"""The right side of a formula as a tree, with R's order of operations."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from foldwise.core.errors import InputError
from foldwise.core.limits import FORMULA_SYMBOLS

_NAME = r"(?:[^\W\d]|\.(?!\d))[\w.]*"
_TOKEN = re.compile(
    rf"""\s*(?:(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)|(?P<name>{_NAME})|`(?P<quoted>[^`]+)`"""
    r"""|(?P<text>"[^"]*"|'[^']*')|(?P<symbol>\|\||\*\*|[-+*/:^|(),=]))"""
)
_PRECEDENCE = {"=": 1, "|": 2, "||": 2, "+": 3, "-": 3, "*": 4, "/": 4, ":": 5, "^": 7}
_OF_A_SIGN = 6
_MOST_NESTED = 30

AMBIGUOUS_PI = "In a formula, pi is 3.14159; write that number, or `pi` between backticks for a column."


@dataclass(frozen=True)
class Expression:
    """One node. Its `kind` is an operator, or "name", "number", "text", "call", "brackets" or "negative"."""

    kind: str
    value: str = ""  # the name, number or text; for a call, the function's name
    operands: tuple["Expression", ...] = ()

    def __str__(self) -> str:
        parts = [str(operand) for operand in self.operands]
        match self.kind:
            case "name":
                is_plain = re.fullmatch(_NAME, self.value) and self.value != "pi"
                return self.value if is_plain else f"`{self.value}`"
            case "number":
                return self.value
            case "text":
                return f"'{self.value}'" if '"' in self.value else f'"{self.value}"'
            case "call" | "brackets":
                return f"{self.value}({', '.join(parts)})"
            case "negative":
                return f"-{parts[0]}"
        return (f" {self.kind} " if self.kind in "+-" else self.kind).join(parts)

    @property
    def has_pi(self) -> bool:
        """Whether it holds the constant pi, which a column's name could be taken for."""
        return (self.kind, self.value) == ("number", "pi") or any(part.has_pi for part in self.operands)

    def names(self) -> Iterator[str]:
        """The columns that it reads, in order."""
        if self.kind == "name":
            yield self.value
        for operand in self.operands[1:] if self.kind == "=" else self.operands:
            yield from operand.names()

    def renamed(self, spell: Callable[[str], str]) -> "Expression":
        """The same expression, with each column under another name."""
        if self.kind == "name":
            return Expression("name", spell(self.value))
        if self.kind == "=":
            return Expression("=", operands=(self.operands[0], self.operands[1].renamed(spell)))
        return Expression(self.kind, self.value, tuple(operand.renamed(spell) for operand in self.operands))


def read_expression(text: str) -> Expression:
    """The tree of this text. Anything but names, numbers, quoted labels, calls and operators is refused."""
    parser = _Parser(text)
    tree = parser.expression(0)
    parser.expect("")
    return tree


class _Parser:
    """Reads by precedence climbing."""

    def __init__(self, text: str) -> None:
        self._text = text.strip()
        self._tokens = self._split()
        self._depth = 0

    def expression(self, weakest: int) -> Expression:
        """The next operand, with all that follows it by operators stronger than `weakest`."""
        self._depth += 1
        if self._depth > _MOST_NESTED:
            raise self._refusal("it is nested too deeply")
        left = self._operand()
        while _PRECEDENCE.get(operator := self._tokens[-1][0], 0) > weakest:
            self._tokens.pop()
            right = self.expression(_OF_A_SIGN if operator == "^" else _PRECEDENCE[operator])
            left = Expression(operator, operands=(left, right))
        self._depth -= 1
        return left

    def expect(self, kind: str) -> None:
        """Pass this symbol; the empty one stands for the end."""
        if not self._passes(kind):
            raise self._unexpected(self._tokens[-1][1])

    def _passes(self, kind: str) -> bool:
        is_next = self._tokens[-1][0] == kind
        if is_next:
            self._tokens.pop()
        return is_next

    def _operand(self) -> Expression:
        kind, value = self._tokens.pop()
        if kind == "-":
            return Expression("negative", operands=(self.expression(_OF_A_SIGN),))
        if kind == "(" or (kind == "name" and self._passes("(")):
            operands = [self.expression(0)]
            while kind == "name" and self._passes(","):
                operands.append(self.expression(0))
            self.expect(")")
            if kind == "name":
                return Expression("call", value, tuple(operands))
            return Expression("brackets", operands=tuple(operands))
        if kind == "text":
            return Expression(kind, value[1:-1])
        if kind in ("name", "quoted", "number"):
            is_number = kind == "number" or (kind, value) == ("name", "pi")
            return Expression("number" if is_number else "name", value)
        raise self._unexpected(value)

    def _split(self) -> list[tuple[str, str]]:
        """Each token's kind and text, from the last to the first. A symbol is its own kind."""
        tokens = []
        position = 0
        while position < len(self._text):
            match = _TOKEN.match(self._text, position)
            if match is None or match.lastgroup is None:
                raise self._unexpected(self._text[position:].lstrip()[0])
            value = match[match.lastgroup]
            tokens.append(
                (value.replace("**", "^") if match.lastgroup == "symbol" else match.lastgroup, value)
            )
            position = match.end()
        FORMULA_SYMBOLS.check(len(tokens), subject="The formula")
        return [("", ""), *reversed(tokens)]

    def _unexpected(self, value: str) -> InputError:
        return self._refusal(f"{value!r} has no meaning there" if value else "it ends too soon")

    def _refusal(self, reason: str) -> InputError:
        return InputError(
            f"Can't read the formula {self._text!r:.200}: {reason}. Write terms as in elev*forest + "
            "log(area) + (1|site), with an unusual name between backticks, as in `depth (m)`."
        )
