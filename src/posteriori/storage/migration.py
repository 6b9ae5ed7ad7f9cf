"""Restates the summary in a file of version 1 or 2 as version 3 describes it.

The names here are those of the released formats, so they never change. Version 2 has a model's
choices under `edges`, `design` and `chosen`, and a wrapper shares the summary of the model within.
"""

from collections.abc import Mapping
from typing import Any, TypeAlias

Json: TypeAlias = dict[str, Any]

_NOTHING = {"statistic": "nothing"}
_ADDED_IN_2: Json = {"edges": [], "design": None, "chosen": {"pairs": []}}
_EXACT = {"statistic": "meaning", "is_exact": True}
_WRAPPERS = {"Tuned": "tuning", "Calibrated": "calibration"}  # and their keys in `chosen`
_SHRINKING = ("LDA", "QDA", "RDA", "MixtureDA")


def to_version_3(header: Mapping[str, Any]) -> Json:
    summary = (_ADDED_IN_2 if header["version"] == 1 else {}) | header["summary"]
    return _model(header["model"], header["options"], summary)


def _model(model: str, options: Json, summary: Json) -> Json:
    chosen = _as_dict(summary["chosen"])
    if model == "AutoBayes" and summary["design"]:
        return _blend(summary, _as_dict(chosen["blend"]))
    if model in _WRAPPERS and _WRAPPERS[model] in chosen:
        return _wrapper(_WRAPPERS[model], options["model"], summary)
    plan = _plan(model, summary["edges"], summary["design"])
    is_still_to_choose = not summary["design"] and (model == "MixtureDA" or options.get("robust"))
    if model in _SHRINKING and not is_still_to_choose:  # it must go on predicting as it did
        plan = (summary["design"] or {"statistic": "gaussians"}) | {"is_uncapped": True}
    return _with_plan(summary, _NOTHING if model in _WRAPPERS else plan)


def _plan(model: str, edges: list[Any], design: Json | None) -> Json:
    if model in ("KDB", "BayesNet"):
        return {"statistic": "structure", "edges": {"pairs": edges}, "graph": design}
    return design or ({"statistic": "bins", "edges": {"pairs": edges}} if edges else _NOTHING)


def _with_plan(summary: Json, plan: Json) -> Json:
    statistics = summary["statistics"] | {"dates": {"statistic": "calendars", "columns": []}}
    if "bins" in statistics or plan["statistic"] == "additive":
        statistics["ranges"] = {"statistic": "ranges"}
    if "within" in statistics:
        inner = [_with_plan(summary, _NOTHING) for summary in _summaries(statistics["within"])]
        statistics["within"] = _nested(inner)
    kept = {key: value for key, value in summary.items() if key not in _ADDED_IN_2}
    return kept | _old_reading(summary) | {"plan": plan, "statistics": statistics}


def _old_reading(summary: Json) -> Json:
    """These models guessed nothing beyond the kinds, and must go on reading cells as they did."""
    kinds = summary["kinds"]
    columns = zip(summary["columns"] or range(len(kinds)), kinds, strict=True)
    return {
        "meanings": [[column, _EXACT] for column, kind in columns if kind == "category"],
        "label_meaning": _EXACT,
        "conventions": {"statistic": "conventions", "has_late_century": True},
    }


def _wrapper(key: str, inner: Json, summary: Json) -> Json:
    choice = _as_dict(_as_dict(summary["chosen"])[key])
    options = _as_dict(inner["options"]) | (_as_dict(choice["best"]) if key == "tuning" else {})
    child = _model(inner["model"], options, summary)
    return _parent(summary, {"statistic": key, "plans": [child["plan"]], **choice}, [child])


def _blend(summary: Json, blend: Json) -> Json:
    design = summary["design"]
    members = [
        {
            "statistic": "member",
            "recipe": {"model": member["model"], "options": member["options"]},
            "power": power,
            "weight": weight,
            "log_loss": log_loss,
        }
        for member, power, weight, log_loss in zip(
            design["members"], blend["powers"], blend["weights"], blend["losses"], strict=True
        )
    ]
    member_prior_share, prior_share = blend["doubts"]
    plan = {
        "statistic": "blend",
        "plans": [
            _plan(member["model"], member["edges"]["pairs"], member["design"])
            for member in design["members"]
        ],
        "members": members,
        "bounded": design["bounded"],
        "bounds": design["bounds"],
        "biases": blend["biases"],
        "member_prior_share": member_prior_share,
        "prior_share": prior_share,
        "n_rows": blend["rows"],
        "skipped": blend["skipped"],
        "tail_powers": {"pairs": []},
    }
    children = []
    for child in _summaries(summary["statistics"]["members"]):
        model = "KDB" if "families" in child["statistics"] else "any other"
        children.append(_with_plan(child, _plan(model, child["edges"], child["design"])))
    return _parent(summary, plan, children)


def _parent(summary: Json, plan: Json, children: list[Json]) -> Json:
    counts = {name: summary["statistics"][name] for name in ("classes", "levels")}
    return _with_plan(summary | {"statistics": counts | {"children": _nested(children)}}, plan)


def _summaries(nested: Json) -> list[Json]:
    return [entry["summary"] for entry in nested["summaries"]]


def _nested(summaries: list[Json]) -> Json:
    return {"statistic": "nested", "summaries": [{"summary": summary} for summary in summaries]}


def _as_dict(packed: Json) -> Json:
    return dict(packed["pairs"])
