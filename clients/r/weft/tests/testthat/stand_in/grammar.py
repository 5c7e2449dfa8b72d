"""The calls that Opal and Armadillo take as aggregates: version 2 of the grammar that they share."""

import re

INTEGER = r"[0-9]+L?"
IN_STRING = r"[A-Za-z0-9_.+;:,$-]+"
# The longest match wins.
TOKENS = {
    "number": re.compile(rf"-?({INTEGER}(\.{INTEGER})?|\.{INTEGER})([eE][-+]?[0-9]+)?"),
    "range": re.compile(r"[0-9]+:[0-9]+"),
    "name": re.compile(r"[A-Za-z][A-Za-z0-9_$.-]*"),
    "string": re.compile(f"'{IN_STRING}'|\"{IN_STRING}\""),
    "operator": re.compile(r"[/!=]|%\*%"),
    "formula operator": re.compile(r":|%in%"),
    "common operator": re.compile(r"[-+*^]"),
    "punctuation": re.compile(r"[(),;~]"),
    "space": re.compile(r"[ \t\r\n]+"),
}


class BadScript(Exception):
    pass


def tokenize(script: str) -> list[tuple[str, str]]:
    """Each token's kind and text. Punctuation is its own kind."""
    tokens = []
    at = 0
    while at < len(script):
        matches = [(kind, found[0]) for kind, pattern in TOKENS.items() if (found := pattern.match(script, at))]
        if not matches:
            raise BadScript(f"lexical error at column {at + 1}")
        kind, text = max(matches, key=lambda match: len(match[1]))
        if kind != "space":
            tokens.append((text if kind == "punctuation" else kind, text))
        at += len(text)
    return tokens


def rewrite(script: str, methods: dict[str, str]) -> str:
    """The R code for a script, in which each method is replaced by its function."""
    parser = Parser(script, methods)
    code = parser.enclosed_call()
    parser.accept(";")
    parser.expect("end")
    return code


class Parser:
    def __init__(self, script: str, methods: dict[str, str]) -> None:
        self.tokens = [*tokenize(script), ("end", "the end")]
        self.methods = methods

    def comes(self, *kinds: str) -> bool:
        return tuple(kind for kind, _ in self.tokens[: len(kinds)]) == kinds

    def accept(self, *kinds: str) -> str | None:
        return self.tokens.pop(0)[1] if self.tokens[0][0] in kinds else None

    def expect(self, *kinds: str) -> str:
        text = self.accept(*kinds)
        if text is None:
            raise BadScript(f"expected {' or '.join(kinds)}, not {self.tokens[0][1]}")
        return text

    def enclosed_call(self) -> str:
        if self.accept("("):
            return f"({self.enclosed_call()}{self.expect(')')}"
        return self.call()

    def call(self) -> str:
        name = self.expect("name")
        self.expect("(")
        arguments = [] if self.comes(")") else [self.expression()]
        while self.accept(","):
            arguments.append(self.expression())
        self.expect(")")
        if name not in self.methods:
            raise BadScript(f"the profile has no aggregate method {name}")
        return f"{self.methods[name]}({', '.join(arguments)})"

    def expression(self) -> str:
        if self.comes("name", "~"):
            return self.expect("name") + self.expect("~") + self.formula_terms()
        left = self.operand()
        operator = self.accept("operator", "common operator")
        return f"{left} {operator} {self.expression()}" if operator else left

    def operand(self) -> str:
        if self.comes("name", "("):
            return self.call()
        if self.accept("("):
            return f"({self.expression()}{self.expect(')')}"
        return self.expect("string", "name", "number", "range")

    def formula_terms(self) -> str:
        first = f"({self.formula_terms()}{self.expect(')')}" if self.accept("(") else self.expect("name", "number")
        operator = self.accept("common operator", "formula operator")
        return first + operator + self.formula_terms() if operator else first
