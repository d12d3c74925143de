"""On Windows, numpy 1 makes integers of 32 bits unless told otherwise, and they wrap silently."""

import ast
import re

import pytest
from conftest import ROOT

DTYPE_POSITIONS = {
    "arange": 3,
    "indices": 1,
    "full": 2,
    "cumsum": 2,
    "cumprod": 2,
    "prod": 2,
}
"""The functions that must be told their type, and where it stands if it is not named."""
PLATFORM_TYPES = {"int", "np.int_", "np.uint", "np.long", "np.ulong"}


def faults(source):
    """Each expression whose integers are as wide as the platform likes, with what to write."""
    for call in ast.walk(ast.parse(source)):
        if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Attribute):
            continue
        name, is_numpy = call.func.attr, ast.unparse(call.func).startswith("np.")
        keywords = {keyword.arg: keyword.value for keyword in call.keywords}
        types = [keywords["dtype"]] if "dtype" in keywords else []
        if is_numpy or name in ("astype", "view"):
            types += call.args
        yield from ((t, "write np.int64") for t in types if ast.unparse(t) in PLATFORM_TYPES)
        if name in DTYPE_POSITIONS and (is_numpy or name in ("cumsum", "cumprod", "prod")):
            is_told = keywords.keys() & {"dtype", "out"} or len(call.args) > DTYPE_POSITIONS[name]
            values = {"full": call.args[1:], "arange": call.args}.get(name, [])
            if not (is_told or any(map(is_typed, values)) or ast.unparse(call.func) == "math.prod"):
                yield call, "give it a dtype"


def is_typed(value):
    """Does it plainly say that it is a float, a bool, or of one of numpy's types?"""
    return re.fullmatch(r"-?(\d*\.\d*|True|False|np\.(nan|inf|\w+\d\(.*\)))", ast.unparse(value))


def test_no_integer_takes_its_width_from_the_platform():
    found = [
        f"{path.relative_to(ROOT)}:{node.lineno}: {ast.unparse(node)}: {advice}"
        for package in ("core", "addon")
        for path in sorted((ROOT / package).rglob("*.py"))
        for node, advice in faults(path.read_text("utf-8"))
    ]
    assert not found, "\n".join(found)


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("np.arange(n)", "np.arange(n, dtype=np.int64)"),
        ("np.arange(0, n, 2)", "np.arange(0.5, n)"),
        ("a.cumsum()", "a.cumsum(out=b)"),
        ("np.prod(shape)", "math.prod(shape)"),
        ("np.full(n, -1)", "np.full(n, -np.inf)"),
        ("a.astype(int)", "a.astype(np.intp)"),
        ("np.zeros(n, int)", "np.zeros(n, bool)"),
        ("a.sum(dtype=np.int_)", "isinstance(a, int)"),
    ],
)
def test_the_check_tells_them_apart(wrong, right):
    assert (len([*faults(wrong)]), len([*faults(right)])) == (1, 0)
