"""The plain arithmetic that users put into `#eval` and `#calc`."""

import ast
import math
import operator
from collections.abc import Callable

_OPERATORS: dict[type, Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_FUNCTIONS: dict[str, Callable[..., float]] = {
    **{name: getattr(math, name) for name in ("sqrt", "cbrt", "pow", "exp", "log", "log10", "sin", "cos", "tan")},
    **{name: getattr(math, name) for name in ("asin", "acos", "atan", "atan2", "floor", "ceil")},
    "degToRad": math.radians,
    "mag": abs,
    "max": max,
    "min": min,
    "pi": lambda: math.pi,
    "round": lambda value: math.floor(value + 0.5),
    "sqr": lambda value: value * value,
}


def evaluated(expression: str) -> float | None:
    """The value of `expression`, or None if it is more than arithmetic."""
    try:
        return _value(ast.parse(" ".join(expression.split()), mode="eval").body)
    except (SyntaxError, ArithmeticError, LookupError, TypeError, ValueError):
        return None


def _value(node: ast.expr) -> float:
    match node:
        case ast.Constant(value=int() | float() as number):
            return float(number)
        case ast.UnaryOp(op=sign, operand=operand):
            return _OPERATORS[type(sign)](_value(operand))
        case ast.BinOp(left=left, op=sign, right=right):
            return _OPERATORS[type(sign)](_value(left), _value(right))
        case ast.Call(func=ast.Name(id=name), args=arguments):
            return _FUNCTIONS[name](*map(_value, arguments))
    raise ValueError(ast.dump(node))
