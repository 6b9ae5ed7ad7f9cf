"""What the commands say of a fitted model: its options, classes, columns and choices."""

from collections import defaultdict
from itertools import islice
from typing import Any

from posteriori.cli.cards import print_card
from posteriori.cli.display import as_rows, print_json, print_table
from posteriori.errors import counted, listing, plain
from posteriori.learning.fitted import Fitted
from posteriori.meta.wrapper import Wrapper
from posteriori.stats.sample import SAMPLE_ROWS

_MOST_LINES = 60


def describe(fitted: Fitted[Any]) -> None:
    *wrappers, inner = fitted.require_predictor().nesting
    options = inner.recipe.options.items()
    settings = ", ".join(f"{name}={value!r}" for name, value in options if value is not None)
    print(plain(f"{inner.recipe.name}({settings})"))
    for wrapper in wrappers:
        assert isinstance(wrapper.recipe, Wrapper)
        choice = wrapper.recipe.describe_choice(wrapper)
        print(plain(f"{wrapper.recipe.name} by {wrapper.recipe.chooses_by}: {choice}."))
    target = f" to predict {fitted.schema.target!r}" if fitted.schema.target else ""
    if fitted.is_given:
        print("It was made from given parameters, and cannot learn.", end="\n\n")
    else:
        n_rows = as_rows(fitted.summary.class_weights.sum())
        print(plain(f"Learned from {n_rows} rows{target}."), end="\n\n")
        if fitted.predict_only:
            print("It was saved only for prediction, and cannot learn.", end="\n\n")
    classes = ([label, as_rows(n), f"{prior:.3f}"] for label, n, prior in _classes(fitted))
    print_table(["Class", "Rows", "Prior"], classes, 1)
    _columns(inner)
    _choices(inner)


def describe_as_json(fitted: Fitted[Any]) -> None:
    *wrappers, inner = nesting = fitted.nesting
    options = {
        name: value for model in nesting[::-1] for name, value in model.recipe.options.items()
    }
    options.pop("model", None)
    if isinstance(costs := options["costs"], dict):
        options["costs"] = [
            {"true": true, "predicted": predicted, "cost": cost}
            for (true, predicted), cost in costs.items()
        ]
    levels, left_out, readings = fitted.categories, fitted.left_out, fitted.readings
    print_json(
        {
            "model": inner.recipe.name,
            "wrapped_in": [wrapper.recipe.name for wrapper in wrappers],
            "options": options,
            "target": fitted.schema.target,
            "rows": 0 if fitted.is_given else fitted.summary.class_weights.sum(),
            "classes": [
                {"label": k, "rows": n, "prior": prior} for k, n, prior in _classes(fitted)
            ],
            "columns": [
                {
                    "name": name,
                    "kind": kind,
                    "levels": levels.get(name),
                    "left_out": left_out.get(name),
                    "reading": readings.get(name, []),
                }
                for name, kind in fitted.kinds.items()
            ],
            **{name: fact for model in nesting for name, fact in model.facts.items()},
            "top_words": [
                {"column": column, "label": label, "words": words}
                for column, label, words in _top_words(fitted)
            ],
            "predict_only": fitted.predict_only,
            "holds": fitted.reveals,
        }
    )


def top_words(fitted: Fitted[Any]) -> None:
    if lines := [(column, label, " | ".join(words)) for column, label, words in _top_words(fitted)]:
        print_table(["Column", "Class", "Most telling words"], lines)


def limit_of_estimate(fitted: Fitted[Any]) -> None:
    """The default model's quality is estimated from a sample, but it goes on gaining from rows."""
    if fitted.recipe.name == "AutoBayes" and fitted.summary.n_rows > 2 * SAMPLE_ROWS:
        print(
            f"That is from a sample of {SAMPLE_ROWS:,} rows. The model has learned more, and is "
            "likely to do better.",
            end="\n\n",
        )


def privacy(fitted: Fitted[Any]) -> None:
    print(f"The file is not anonymous. It holds {'; '.join(fitted.reveals)}.")


def _classes(fitted: Fitted[Any]) -> list[tuple[Any, float, float]]:
    """Each one's label, rows and prior."""
    rows = fitted.summary.class_weights * (not fitted.is_given)
    columns = fitted.schema.classes, rows, fitted.predictor.decision.priors
    return list(zip(*(column.tolist() for column in columns), strict=True))


def _columns(fitted: Fitted[Any]) -> None:
    schema, kinds, levels = fitted.schema, fitted.kinds, fitted.categories
    left_out, readings = fitted.left_out, fitted.readings
    dates = {schema.columns[i] for i in schema.positions("date")}

    def contents(name: Any) -> str:
        if name in schema.edges:
            return counted(len(schema.edges[name]) + 1, "bin")
        if name in dates:
            return "dates, in days"
        if name in levels:
            return f"{counted(len(levels[name]), 'level')}: {listing(levels[name], 4)}"
        return f"left out: {left_out[name]}" if name in left_out else ""

    n_first = _MOST_LINES if len(kinds) <= _MOST_LINES else 10
    notable = dict.fromkeys(islice(readings, _MOST_LINES))
    shown = [
        name
        for i, name in enumerate(kinds)
        if i < n_first or kinds[name] != "numeric" or name in notable
    ]
    if is_panel := len(kinds) > _MOST_LINES and schema.kinds.count("unused") > _MOST_LINES:
        shown = [name for name, kind in zip(kinds, schema.kinds, strict=True) if kind != "unused"]
    lines = [
        [name, kinds[name], "; ".join(filter(None, [contents(name), *readings.get(name, [])]))]
        for name in shown
    ]
    if len(shown) < len(kinds):
        lines.append(
            [f"and {len(kinds) - len(shown):,} more", "ignore" if is_panel else "numeric", ""]
        )
    print_table(["Column", "Kind", ""], lines)
    if spellings := schema.label_meaning.spellings:
        respelled = f"{listing(spellings)} is read as {listing(spellings.values())}"
        print(plain(f"Among the labels, {respelled}."), end="\n\n")
    if blanks := schema.conventions.blanks:
        print(plain(f"In every column, {listing(blanks)} is read as blank."), end="\n\n")


def _choices(fitted: Fitted[Any]) -> None:
    facts = fitted.facts
    if selected := facts.get("selected"):
        kept = listing(selected, _MOST_LINES)
        print(plain(f"max_features keeps, from the best: {kept}."), end="\n\n")
    if members := facts.get("members"):
        print_table(["Member", "Weight", "Log-loss when chosen"], map(_member, members), 1)
        if fitted.summary.n_rows > SAMPLE_ROWS:
            print(
                "These log-losses may be from a sample, in which rare classes have more rows.",
                end="\n\n",
            )
    if "tables" in facts:
        counts = [f"{each['count']:,} of depth {each['depth']}" for each in facts["tables"]]
        print(
            f"Tables: {', '.join(counts) or 'none, as none helped on held-out rows'}.", end="\n\n"
        )
    if shapes := facts.get("shapes"):
        print_table(["Column", "Held to be"], ([each["column"], each["shape"]] for each in shapes))
    if "card" in facts:
        print_card(facts)
    parents = defaultdict(list)
    for parent, child in facts.get("arcs", []):
        parents[child].append(str(parent))
    if parents:
        print_table(
            ["Column", "Depends on"], ([child, ", ".join(parents[child])] for child in parents)
        )


def _member(member: dict[str, Any]) -> list[str]:
    options = member["options"].items()
    settings = ", ".join(f"{name}={value!r}" for name, value in options if name != "kinds")
    loss = "n/a" if member["log_loss"] is None else f"{member['log_loss']:.3f}"
    return [f"{member['model']}({settings})", f"{member['weight']:.2f}", loss]


def _top_words(fitted: Fitted[Any]) -> list[tuple[Any, Any, list[str]]]:
    return [
        (column, label, words)
        for column, by_class in fitted.top_words().items()
        for label, words in by_class.items()
        if words
    ]
