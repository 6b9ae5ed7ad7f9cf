"""Each kernel beside its form that needs no compiling, on the very calls that models make."""

import copy
import pkgutil
import warnings
from importlib import import_module
from operator import attrgetter

import numpy as np
import pytest
from hypothesis import example, given, strategies as st
from scipy import sparse

import posteriori as po
import posteriori.kernels
from posteriori.cli.warming import warm_up
from posteriori.data.tokens import Tokeniser
from posteriori.files import splitting
from posteriori.files.splitting import Separator, Split
from posteriori.kernels import compiler, gaussians, moments

CALLS_OF_EACH = 40
COUNT_ODD_LANES = {"write_moments", "write_linear", "write_quadratic", "add_independent"}


def outcome(name, function, arguments):
    """What it returns, and what it leaves in its arrays."""
    arguments = [
        copy.deepcopy(a) if isinstance(a, np.ndarray) and a.flags.writeable and a.flags.forc else a
        for a in arguments
    ]
    with np.errstate(all="ignore"):
        result = function(*arguments)
    if name == "write_moments":  # only the sum of the centre and the shift is defined
        sums = arguments[-1][..., : arguments[0].shape[1]]
        arguments[-1] = [sums[:, moments.CENTRE] + sums[:, moments.SHIFT]]
        arguments[-1] += [sums[:, i] for i in range(1, moments.SLOTS) if i != moments.SHIFT]
    return [bool(result) if name in COUNT_ODD_LANES else result or 0, *arguments]


@pytest.fixture(scope="module")
def comparisons():
    """By kernel, the outcomes of both forms for some calls while all kernels are warmed up."""
    found, job = {}, 0

    def comparing(call):
        def run(loop, *arguments):
            pairs = found.setdefault(loop.__name__, {})
            key = str([getattr(a, "shape", a) for a in arguments])
            is_new = key not in pairs and (job or len(pairs) < CALLS_OF_EACH)
            if is_new and loop.work(*arguments) <= compiler.MOST_PLAIN_WORK:
                forms = loop.plain, loop.compiled
                ours, theirs = (outcome(loop.__name__, form, arguments) for form in forms)
                pairs[key] = list(map(agrees_exactly if loop.is_exact else agrees, ours, theirs))
            return call(loop, *arguments)

        return run

    with pytest.MonkeyPatch.context() as patch:
        for kind in compiler._Rounding, compiler._Exact:
            patch.setattr(kind, "__call__", comparing(kind.__call__))
        warm_up()
        for job, (model, X, y) in enumerate(awkward_jobs(), 1):  # noqa: B007  (`run` reads it)
            with warnings.catch_warnings(action="ignore"):
                model.fit(X, y).predict_proba(X)
                model.predict_log_proba(X[:1])
    return found


def awkward_jobs():
    """With widths and classes that fill no whole number of lanes, blanks, and far rows."""
    random = np.random.default_rng(0)
    for width, n_classes in (1, 2), (7, 3), (13, 11), (5, 27):
        y = np.arange(40 * n_classes + 3) % n_classes
        X = random.normal(size=(len(y), width)) * 10 ** random.normal(size=width) + 5 * y[:, None]
        X[random.random(X.shape) < 0.03], X[1] = np.nan, 1e6
        for model in (
            po.LDA(),
            po.QDA(),
            po.GaussianNB(),
            po.AODE(),
            po.NaiveBayes(numeric="kernel"),
        ):
            yield model, X, y
        yield po.MultinomialNB(), sparse.csr_array(random.poisson(1.5, X.shape) / 3), y


def agrees_exactly(a, b):
    return np.array_equal(a, b, equal_nan=True)


def agrees(a, b):
    """Sums of 3,000 terms in another order differ by far less."""
    return np.allclose(a, b, rtol=1e-10, atol=1e-9, equal_nan=True)


def kernels():
    names = (module.name for module in pkgutil.iter_modules(posteriori.kernels.__path__))
    modules = [import_module(f"posteriori.kernels.{name}") for name in names]
    values = (value for module in modules for value in vars(module).values())
    return {loop for loop in values if isinstance(loop, compiler.Loop) and not loop.is_inner}


@pytest.mark.thorough
def test_both_forms_agree(comparisons):
    differences = {
        (name, key, tuple(verdicts))
        for name, pairs in comparisons.items()
        for key, verdicts in pairs.items()
        if not all(verdicts)
    }
    assert not differences
    with_two_forms = {k.__name__ for k in kernels() if type(k) is not compiler.Loop}
    assert {name for name, pairs in comparisons.items() if pairs} == with_two_forms


@pytest.mark.thorough
def test_warming_up_compiles_every_kernel(comparisons):
    assert [each.__name__ for each in kernels() if not each.compiled.signatures] == []


def plain_and_compiled(call):
    results = []
    for form in "plain", "compiled":
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(compiler._Exact, "__call__", property(attrgetter(form)))
            results.append(call())
    return results


@given(
    st.text('ab,,""\n\r \tNA\x1fé', max_size=80), st.lists(st.booleans(), min_size=4, max_size=4)
)
def test_python_splits_any_text_as_the_compiled_loop_does(text, flags):
    def split():
        splitting._remembered_split.cache_clear()
        options = dict(zip(["marks", "drop_na", "keep_empty"], flags, strict=False))
        found = Split.of(text.encode() + b"\n", 1, Separator(",", flags[3]), 50, **options)
        return found.read, found.text.tolist(), found.rows.tolist(), found.next_line

    in_python, compiled = plain_and_compiled(split)
    assert in_python == compiled


@given(st.lists(st.text(st.characters(codec="utf-8"), max_size=30), min_size=1, max_size=5))
@example(["Größe 日本語のテキスト नमस्ते 👍🏽 x", ""])
def test_python_gives_words_the_keys_that_the_compiled_loops_do(documents):
    tokeniser = Tokeniser(ngrams=2, presence=False, buckets=None)
    in_python, compiled = plain_and_compiled(lambda: tokeniser(documents).keys.tolist())
    assert in_python == compiled


@pytest.mark.parametrize(("n_rows", "width", "n_means"), [(1, 2, 1), (1, 40, 1), (90, 25, 4)])
def test_numpy_integrates_blanks_out_to_the_same_bits(n_rows, width, n_means):
    random = np.random.default_rng(0)
    blank = random.random((n_rows, width)) < 0.4
    blank[:, 1] = True
    z = np.where(blank, 0, random.normal(size=blank.shape))
    precision = np.linalg.inv(np.cov(random.normal(size=(width, 3 * width))))
    arguments = (
        z,
        blank,
        random.permutation(n_rows),
        precision,
        random.normal(size=(n_means, width)),
    )

    def integrated():
        gaussians.integrate_blanks(*arguments, scores := np.zeros((n_rows, n_means)))
        return scores

    assert np.array_equal(*plain_and_compiled(integrated))


@pytest.mark.parametrize(
    "model",
    [po.NaiveBayes(), po.LDA(), po.QDA(), po.TAN(), po.BoostedBayes(), po.Calibrated(po.LDA())],
    ids=repr,
)
def test_a_row_gets_the_same_bits_in_any_batch_and_form(model):
    """Or equal rows would not tie, and the area under the curve would depend on their files."""
    random = np.random.default_rng(0)
    y = np.arange(3000) % 3
    X = random.poisson(1 + y[:, None], (len(y), 11)).astype(float)
    X[::50, 0] = X[::7, 4] = np.nan
    model.fit(X, y)
    whole = plain_and_compiled(lambda: model.predict_proba(X))
    by_row = plain_and_compiled(lambda: [model.predict_proba(row[None])[0] for row in X[:60]])
    assert all(np.array_equal(proba[:60], whole[0][:60]) for proba in (*whole, *by_row))
