"""Recipes, and the estimators and the registry that stand in front of them."""

import inspect
import pickle
import re
import subprocess
import sys
from pathlib import Path

import notices
import pytest
from sklearn.datasets import load_wine
from sklearn.model_selection import KFold
from support import assert_close, mixed_table

import posteriori as po
from posteriori import registry
from posteriori.estimators.conversion import recipe_of
from posteriori.learning import lifecycle
from posteriori.learning.options import Stage
from posteriori.learning.recipe import Ability
from posteriori.meta.tuned import TunedRecipe

every_model = pytest.mark.parametrize("name", registry.models())


def unfitted(name, **options):
    if "model" in registry.recipe_type(name).declared_options():
        options["model"] = po.LDA()
    return getattr(po, name)(**options)


def wines(name):
    X, y = load_wine(return_X_y=True)
    return X, y % 2 if name == "Scorecard" else y


@every_model
def test_an_estimator_has_its_recipes_options_and_defaults(name):
    recipe = recipe_of(unfitted(name))
    assert recipe.name == name
    assert list(recipe.options) == sorted(inspect.signature(getattr(po, name)).parameters)
    assert recipe.changed_options.keys() <= {"model"}
    assert repr(pickle.loads(pickle.dumps(recipe))) == repr(recipe)


@every_model
def test_an_estimator_has_at_most_three_of_our_classes_above_it(name):
    bases = getattr(po, name).__mro__[1:]
    assert sum(base.__module__.startswith("posteriori.") for base in bases) <= 3


@every_model
def test_each_option_has_a_rule_that_names_it(name):
    X, y = wines(name)
    for option in registry.recipe_type(name).declared_options().keys() - {"model"}:
        with pytest.raises(ValueError, match=option):
            unfitted(name).set_params(**{option: 1j if option != "members" else "1j"}).fit(X, y)


@pytest.mark.thorough_except("LDA", "NaiveBayes", "TAN", "Tuned")
@every_model
@notices.may_give(notices.NO_BLANK_LABEL)
def test_what_is_read_from_the_rows_cannot_change_without_them(name):
    """The stages are checked against the statistics: only those that need rows may alter them."""
    others = {"shrinkage": 0.5, "ridge": 1, "pooling": 0.2, "n_components": 1, "penalty": 2}
    others |= {"alpha": 3, "min_count": 2, "max_features": 2, "smoothing": "laplace", "root": 1}
    others |= {"priors": "uniform", "costs": {(0, 1): 2}, "n_jobs": 1}
    others |= {"points": 500, "odds": 20, "pdo": 40, "level": 0.8, "cutoff": None}
    X, y = wines(name)
    model = unfitted(name)
    others["ddof"] = 1 - getattr(model, "ddof", 0)
    declared = registry.recipe_type(name).declared_options()
    changes = {
        option: others[option] for option in declared if not declared[option].stage.needs_rows
    }
    assert_close(
        model.fit(X, y).with_params(**changes).predict_proba(X),
        unfitted(name, **changes).fit(X, y).predict_proba(X),
    )


def test_the_limits_page_lists_the_models_without_a_density():
    page = (Path(__file__).parents[2] / "docs" / "limits.md").read_text(encoding="utf-8")
    (listed,) = re.findall(r"needs a probability density, which ([^.]+) lack\.", page)
    lacking = {
        name
        for name in registry.models()
        if Ability.DENSITY not in registry.recipe_type(name).abilities
    }
    assert set(listed.split("`")[1::2]) == lacking


def test_recipes_share_statistics_unless_an_option_needs_the_rows():
    recipe = recipe_of(po.NaiveBayes())
    assert recipe.declared_options()["ngrams"].stage is Stage.GATHERING
    assert recipe.with_options(alpha=2, priors=[1, 2]).statistics_key == recipe.statistics_key
    assert recipe.with_options(ngrams=2).statistics_key != recipe.statistics_key
    tuned = TunedRecipe(model=recipe)  # whose choice depends on every option of its model
    assert tuned.with_options(alpha=2).statistics_key != tuned.statistics_key


def test_the_engine_fits_predicts_and_saves_without_scikit_learn(tmp_path):
    program = """
import sys, numpy as np
from posteriori import registry
from posteriori.inference.answers import answer
from posteriori.inference.outputs import Prediction
from posteriori.learning import lifecycle
list(registry.engines())
y = np.arange(60) % 2
X = np.random.default_rng(0).normal(9 * y[:, None], size=(60, 2))
for name in "LDA", "NaiveBayes", "TAN":
    lifecycle.save(lifecycle.fit(registry.recipe_type(name)(), X, y), sys.argv[1])
    assert (answer(lifecycle.load(sys.argv[1]).predictor, Prediction(), X) == y).all()
print("sklearn" in sys.modules)
"""
    assert (
        subprocess.check_output([sys.executable, "-c", program, tmp_path / "m"], text=True)
        == "False\n"
    )


@pytest.mark.thorough
def test_commands_that_read_a_saved_model_do_not_import_scikit_learn(tmp_path):
    X, y, kinds = mixed_table(po.LDA, 0, n_rows=120, text=True)
    table = X.assign(label=y)
    table.to_csv(tmp_path / "rows.csv", index=False)
    po.AutoBayes(kinds=kinds).fit(table, "label").save(tmp_path / "auto")
    wrapped = po.Calibrated(po.Tuned(po.MixtureDA(), {"ridge": [1]}, cv=2), cv=KFold(2))
    wrapped.fit(table.drop(columns=["subject", "body"]), "label").save(tmp_path / "wrapped")
    assert lifecycle.load(tmp_path / "wrapped").recipe.cv.name == "KFold"
    program = """
import sys
from posteriori.cli.app import app
lines = "predict {} rows.csv --reasons 2", "show {}", "show {} --json"
for line in *lines, "evaluate {} rows.csv", "drift {} rows.csv":
    for model in "auto", "wrapped":
        app(line.format(model).split(), standalone_mode=False)
print("sklearn" in sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert printed.count("prediction,p_a") == 2
    assert printed.endswith("\nFalse\n")
