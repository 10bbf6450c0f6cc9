"""Sample answers that differ from a solution only in where their random numbers come from."""

import ast
from collections.abc import Collection

from missingkit.course.checks import Right, Wrong

RIGHT_PREAMBLES = {
    "a spawned generator": "rng = rng.spawn(1)[0]",
    "a seed drawn from rng": "rng = np.random.default_rng(rng.integers(2**32))",
    "another bit generator": "rng = np.random.Generator(np.random.PCG64DXSM(rng.integers(10**6)))",
}
WRONG_GENERATORS = {
    "a fixed seed": "np.random.default_rng(42)",
    "the global random state": "np.random.default_rng(np.random.randint(2**31))",
}


def make_generator_samples(
    solution: str, skipped_indices: Collection[int] = ()
) -> list[Right | Wrong]:
    """Return variants of the answer cell ``solution``, or none if it has no ``rng`` parameter.

    Each use of ``rng`` is also replaced alone, except those at ``skipped_indices``.
    """
    use_count = len(_find_uses(ast.parse(solution)))
    if not use_count:
        return []
    solution = f"import numpy as np\n{solution}"
    samples: list[Right | Wrong] = [
        Right(name, _prepend_statement(solution, code)) for name, code in RIGHT_PREAMBLES.items()
    ]
    for name, generator in WRONG_GENERATORS.items():
        source = _prepend_statement(solution, f"rng = {generator}")
        samples.append(Wrong(name, source, hint="`rng`", fails_self_check=True))
        samples += [
            Wrong(f"{name} in draw {index + 1}", _replace_use(solution, index, generator), "`rng`")
            for index in range(use_count)
            if index not in skipped_indices
        ]
    return samples


def _find_functions(tree: ast.Module) -> list[ast.FunctionDef]:
    functions = (node for node in tree.body if isinstance(node, ast.FunctionDef))
    return [node for node in functions if "rng" in (argument.arg for argument in node.args.args)]


def _find_uses(tree: ast.Module) -> list[ast.Name]:
    nodes = (node for function in _find_functions(tree) for node in ast.walk(function))
    return [node for node in nodes if isinstance(node, ast.Name) and node.id == "rng"]


def _prepend_statement(solution: str, statement: str) -> str:
    tree = ast.parse(solution)
    for function in _find_functions(tree):
        function.body[:0] = ast.parse(statement).body
    return ast.unparse(tree)


def _replace_use(solution: str, index: int, expression: str) -> str:
    tree = ast.parse(solution)
    _find_uses(tree)[index].id = expression
    return ast.unparse(tree)
