"""What a `--kpi` says, before looking at the data."""

from dataclasses import dataclass

from sqlglot import exp

from sqlkpi.cells.reader import Reader, require_row_level
from sqlkpi.query.names import cast, double, is_present, literal, nan_as_missing, when
from sqlkpi.query.parse import parse_expression
from sqlkpi.query.rows import ONE, one_if
from sqlkpi.spec.column import ColumnType


@dataclass(frozen=True)
class KpiForm:
    """`outcome` alone, `sum(outcome)`, `sum(outcome) / sum(base)`, or any other aggregate."""

    text: str
    outcome: exp.Expr
    base: exp.Expr | None = None
    is_sum: bool = False
    is_aggregate: bool = False
    is_written_out: bool = False

    @property
    def inputs(self) -> list[exp.Expr]:
        return [self.outcome] if self.base is None else [self.outcome, self.base]


def parse_kpi(reader: Reader, text: str) -> exp.Expr:
    return parse_expression(text, reader.names, "--kpi").unalias()


def kpi_form(reader: Reader, text: str) -> KpiForm:
    node = _bare(parse_kpi(reader, text))
    if node.find(exp.Window):
        require_row_level(node, "--kpi")
    if isinstance(node, exp.Avg) and not isinstance(node.this, exp.Distinct):
        return KpiForm(text, node.this.copy(), is_written_out=True)
    if (summand := _summand(reader, node)) is not None:
        return KpiForm(text, summand, is_sum=True)
    if isinstance(node, exp.Div):
        below = _bare(node.expression)
        if isinstance(below, exp.Nullif) and below.expression == literal(0):
            below = below.this
        outcome, base = _summand(reader, node.this), _summand(reader, below)
        if outcome is not None and base is not None:
            return KpiForm(text, outcome, base)
    if _is_aggregate(reader, node):
        return KpiForm(text, node.copy(), is_aggregate=True)
    if reader.type_of(node) is ColumnType.FLOAT and not isinstance(node, exp.Column):
        node = nan_as_missing(node)
    return KpiForm(text, node.copy())


def as_number(reader: Reader, node: exp.Expr) -> exp.Expr:
    # Only DuckDB turns a boolean straight into a double.
    return cast(node, "INT") if reader.type_of(node) is ColumnType.BOOLEAN else node.copy()


def _bare(node: exp.Expr) -> exp.Expr:
    """Without the brackets and casts that people add against integer division."""
    while isinstance(node, exp.Paren) or (
        isinstance(node, exp.Cast)
        and node.to.is_type(*exp.DataType.FLOAT_TYPES)
        and node.find(exp.AggFunc)
    ):
        node = node.this
    return node


def _summand(reader: Reader, node: exp.Expr) -> exp.Expr | None:
    """What each row adds to `node`, if it is a plain sum or count."""
    node = _bare(node)
    argument = node.args.get("this")
    if isinstance(argument, exp.Distinct):
        return None
    match node:
        case exp.Sum():
            require_row_level(node.this, "sum()")
            return as_number(reader, node.this)
        case exp.Count() if argument is None or isinstance(argument, exp.Star):
            return ONE.copy()
        case exp.Count():
            return one_if(is_present(node.this))
        case exp.CountIf():
            return one_if(node.this)
        case exp.Filter() if (inner := _summand(reader, node.this)) is not None:
            return when(node.expression.this, inner, literal(0))
        case exp.Mul():
            for factor, rest in ((node.this, node.expression), (node.expression, node.this)):
                if factor.is_number and (inner := _summand(reader, rest)) is not None:
                    return inner if factor.to_py() == 1 else double(inner) * factor
    return None


def _is_aggregate(reader: Reader, node: exp.Expr) -> bool:
    outer = list(node.walk(prune=lambda each: isinstance(each, exp.Query)))
    if any(isinstance(each, exp.AggFunc) for each in outer):
        return True
    if not any(isinstance(each, exp.Anonymous) for each in outer):
        return False
    # sqlglot does not know every aggregate. Only an aggregate makes a row out of none.
    nothing = reader.source_rows(node).select(node.copy()).where(exp.false())
    return bool(reader.engine.fetch(nothing))
