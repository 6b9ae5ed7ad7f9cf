"""Reads the machine code of the kernels, and fails unless their inner loops are vector code.

A loop counts as vector code if most of its arithmetic is on whole vectors. It reads x86-64 only.
"""

import os
import platform
import re
import sys
import tempfile
from importlib import import_module

import tables
from timing import print_header, print_line

import posteriori as po
from posteriori.kernels.compiler import numpy_up_to

PANEL_PRODUCT = r"^(?>.*?mulpd){6}"  # a multiplication for each of its sums
# Each kernel, and an instruction that marks the loop to look at.
LOOPS = [
    ("moments.write_moments", "means and scatter", "pmul"),
    ("scatter._write_products", "products of columns", "fmadd|mulpd"),
    ("gaussians.add_independent", "naive Bayes scores", "fmadd|mulpd"),
    ("gaussians.write_linear", "linear scores", PANEL_PRODUCT),
    ("gaussians.write_quadratic", "quadratic scores", PANEL_PRODUCT),
    ("posterior.normalise", "`exp`", "round|rndscale"),
    ("posterior.log_sum", "`exp`", "round|rndscale"),
    ("densities.radial", "`exp`", "round|rndscale"),
    ("scores.add_level_terms", "lines of a table", "add[sp]d"),
    ("scores.add_sparse_product", "lines of a table", "fmadd|mulpd"),
    ("cells.mark_small", "finding levels", "psllv"),
]
PACKED = re.compile(
    r"v?((fn?m(add|sub)\d+|add|sub|mul|div|min|max|round|rndscale)pd|p(mul|s[lr]l|x?or)\w*)\s"
)
SCALAR = re.compile(r"v?(fn?m(add|sub)\d+|add|sub|mul|div|min|max|round|rndscale)sd\s")


def run_kernels() -> None:
    X, y = tables.blobs(2000, 10, 3)
    for Model in (po.GaussianNB, po.LDA, po.QDA, po.FlexibleDA, po.AODE):
        Model().fit(X, y).predict_proba(X)
    for Model, (X, y) in [
        (po.CategoricalNB, tables.levels(2000, 10, 3)),
        (po.MultinomialNB, tables.counts(100, 100, 3)),
    ]:
        Model().fit(X, y).predict_proba(X)


def shortest_loop(code: str, mark: str) -> list[str]:
    """The fewest lines that hold the mark between a label and a jump back to it."""
    lines = [line.strip() for line in code.splitlines()]
    labels = {line[:-1]: i for i, line in enumerate(lines) if line.endswith(":")}
    loops = [
        lines[labels[target] : i + 1]
        for i, line in enumerate(lines)
        if line.startswith("j") and labels.get(target := line.split()[-1], i) < i
    ]
    return min((loop for loop in loops if re.search(mark, " ".join(loop))), key=len, default=[])


def main() -> bool:
    import_module("posteriori.kernels.jit")  # from now on, exact kernels are compiled
    with numpy_up_to(0):
        run_kernels()
    print_header("Kernel", "Loop", "Vector arithmetic", "Scalar", "Calls", "Bits", n_words=2)
    passed = True
    for name, purpose, mark in LOOPS:
        module, function = name.split(".")
        kernel = getattr(import_module(f"posteriori.kernels.{module}"), function)
        loop = shortest_loop(next(iter(kernel.compiled.inspect_asm().values())), mark)
        packed, scalar = (sum(bool(own.match(line)) for line in loop) for own in (PACKED, SCALAR))
        n_calls, text = sum(line.startswith("call") for line in loop), " ".join(loop)
        bits = 512 if "%zmm" in text else 256 if "%ymm" in text else 128
        print_line([f"`{name}`", purpose, packed, scalar, n_calls, bits])
        passed &= packed > scalar and not n_calls
    return passed


if __name__ == "__main__":
    if platform.machine().lower() not in ("x86_64", "amd64"):
        sys.exit("This check reads the instructions of x86-64 only.")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["NUMBA_CACHE_DIR"] = folder  # code from the cache cannot be read
        sys.exit(not main())
