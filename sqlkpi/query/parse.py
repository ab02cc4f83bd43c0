"""Users' SQL text as trees: one expression or one query, never a second statement."""

from collections.abc import Collection, Iterator, Sequence

import sqlglot
from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError

from sqlkpi import limits
from sqlkpi.errors import LimitError, UsageError, suggest
from sqlkpi.query.names import column
from sqlkpi.spec.column import find_name, require_name

_WRITES = (exp.DML, exp.DDL, exp.Into, exp.Command)
_CLOCKS_AND_DICE = (
    *(exp.CurrentDate, exp.CurrentTime, exp.CurrentTimestamp, exp.CurrentDatetime),
    *(exp.Localtime, exp.Localtimestamp, exp.Rand, exp.Uuid),
)


def parse_expression(text: str, names: Collection[str], option: str) -> exp.Expr:
    """A column's name, or one DuckDB expression with its columns spelt as the source has them."""
    if (name := find_name(text, names)) is not None:
        return column(name)
    try:
        node = _parse_one(text, "duckdb", option, "expression")
        if not isinstance(node.unalias().unnest(), exp.Condition | exp.Interval | exp.AtTimeZone):
            raise UsageError(f"{option} takes one expression, and {text!r} is not one.")
    except UsageError as error:
        if not isinstance(error, LimitError) and _looks_like_a_name(text):
            require_name(text, names)
        raise
    if isinstance(node, exp.Alias) and _looks_like_a_name(text) and " as " not in text.lower():
        require_name(text, names)
    return _resolve_columns(node, names, text)


def parse_query(text: str, dialect: str) -> exp.Query:
    node = _parse_one(text, dialect, "--query", "SELECT")
    if not isinstance(node, exp.Query):
        raise UsageError("--query takes one SELECT.")
    return node


def split_list(given: str | Sequence[str], names: Collection[str]) -> list[str]:
    """The items of `a, f(b, c) AS d`. Commas in brackets, quotes or a column's name stay."""
    if not isinstance(given, str):
        return [item for text in given for item in split_list(str(text), names)]
    pieces, items = given.split(","), []
    while pieces:
        prefixes = [",".join(pieces[:count]) for count in range(1, min(len(pieces), 500) + 1)]
        known = [text for text in prefixes[:10] if find_name(text, names) is not None]
        item = known[-1] if known else next(filter(_is_balanced, prefixes), ",".join(pieces))
        del pieces[: item.count(",") + 1]
        if item.strip():
            items.append(item if item in names else item.strip())
    return items


def columns_in(*nodes: exp.Expr | None) -> list[str]:
    """The source's columns that the expressions read, in order of first use."""
    found = (each.name for node in nodes if node for each in _own_columns(node))
    return list(dict.fromkeys(found))


def is_repeatable(node: exp.Expr) -> bool:
    """Whether the same row always gives the same value. An unknown function might not."""
    return node.find(exp.Query, exp.Anonymous, exp.Window, *_CLOCKS_AND_DICE) is None


def _parse_one(text: str, dialect: str, option: str, what: str) -> exp.Expr:
    if len(text) > limits.EXPRESSION_CHARACTERS:
        raise LimitError(f"{option} is longer than {limits.EXPRESSION_CHARACTERS:,} characters.")
    too_deep = LimitError(f"{option} is nested more than {limits.EXPRESSION_DEPTH} levels deep.")
    if max(_bracket_depths(text), default=0) > limits.EXPRESSION_DEPTH:
        raise too_deep
    try:
        parsed = sqlglot.parse(text, read=dialect)
    except RecursionError:
        raise too_deep from None
    except SqlglotError as error:
        details = error.errors if isinstance(error, ParseError) else []
        near = f" near {details[0]['highlight']!r}" if details else ""
        raise UsageError(
            f"{option} {text!r} is not valid SQL{near}. "
            "Put text values in 'single quotes' and awkward column names in \"double quotes\"."
        ) from error
    statements = [each for each in parsed if each and not isinstance(each, exp.Semicolon)]
    if len(statements) != 1 or statements[0].find(*_WRITES):
        raise UsageError(f"{option} takes one {what}, and {text!r} is not one.")
    if _nesting(statements[0]) > limits.EXPRESSION_DEPTH:
        raise too_deep
    return statements[0]


def _nesting(root: exp.Expr) -> int:
    """The tree's depth, with a chain such as `a OR b OR c` counted as one level."""
    deepest, stack = 0, [(root, 1)]
    while stack:
        node, depth = stack.pop()
        deepest = max(deepest, depth)
        for child in node.iter_expressions():
            is_chain = isinstance(node, exp.Binary) and type(child) is type(node)
            stack.append((child, depth + (not is_chain)))
    return deepest


def _own_columns(root: exp.Expr) -> list[exp.Column]:
    if isinstance(root, exp.Column):
        return [root]
    nodes = root.walk(bfs=False, prune=lambda node: isinstance(node, exp.Query))
    return [node for node in nodes if isinstance(node, exp.Column)]


def _resolve_columns(root: exp.Expr, names: Collection[str], text: str) -> exp.Expr:
    holder = exp.Paren(this=root)
    for reference in _own_columns(holder):
        written = ".".join(part.name for part in reference.parts)
        name = find_name(written, names)
        if name is None:
            wrong = text if _looks_like_a_name(text) and " as " not in text.lower() else written
            hint = " Text values take 'single quotes'." if _is_compared(reference) else ""
            raise UsageError(f"There is no column {wrong!r}. {suggest(wrong, names)}{hint}")
        reference.replace(column(name))
    resolved: exp.Expr = holder.this.pop()
    return resolved


def _is_compared(reference: exp.Column) -> bool:
    is_comparison = isinstance(reference.parent, exp.EQ | exp.NEQ | exp.In)
    return is_comparison and reference.arg_key != "this"


def _looks_like_a_name(text: str) -> bool:
    words = text.lower().split()
    is_sql = {"and", "or", "not", "is", "in", "between", "select", "case"}.intersection(words[:-1])
    return not is_sql and all(character.isalnum() or character in " _.-" for character in text)


def _is_balanced(text: str) -> bool:
    return [0, *_bracket_depths(text)][-1] == 0


def _bracket_depths(text: str) -> Iterator[int]:
    """How many brackets and quotes are open after each character."""
    depth, quote = 0, ""
    for character in text:
        if quote:
            quote = "" if character == quote else quote
        elif character in "'\"":
            quote = character
        else:
            depth += (character in "([{") - (character in ")]}")
        yield depth + bool(quote)
