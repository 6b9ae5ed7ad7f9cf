"""Each model's arithmetic as an expression graph, once for all targets."""

from dataclasses import dataclass, field
from typing import Any, Literal, NoReturn

import numpy as np
from scipy.linalg import block_diag

from posteriori.arrays import Floats
from posteriori.data.bases import GRID, SHAPES, AdditiveBasis, KernelBasis
from posteriori.data.designs import FURTHEST, Indicators, Members
from posteriori.data.schema import Column, Schema
from posteriori.errors import DataError, listing
from posteriori.export.graph import NEVER, Node, constant, joined, log_sum, total
from posteriori.models.blend import Blend
from posteriori.models.calibration import DOUBT, FAR, Recalibrated
from posteriori.models.counts import PresenceTerms, WordTerms
from posteriori.models.decision import Decision
from posteriori.models.densities import KernelTerms, PoissonTerms
from posteriori.models.discriminant import Discriminant
from posteriori.models.factors import Whitened
from posteriori.models.flexible import Expanded, Mixture
from posteriori.models.naive import BinTerms, FlagTerms, LevelTerms, Naive, NormalTerms
from posteriori.models.network import CLASS, Network, Networks
from posteriori.models.text import TextTerms

Target = Literal["SQL", "ONNX"]

_MOST_DEVIATIONS = 1e50  # deviations, whose squares still leave room under NEVER
_MOST_QUADRATIC = 1000  # features
_FAMILIES = {
    "SQL": "nb,lda,rda,tan,additive",
    "ONNX": "nb,lda,rda,tan,aode,additive,kernel,mixture",
}


@dataclass(frozen=True)
class Program:
    schema: Schema
    proba: Node
    losses: Node  # the prediction is the first class of the least
    unknown: Node | None  # above 0 in a row that has no exact answer here
    caveat: str


def describe(model: Any, schema: Schema, decision: Decision, target: Target) -> Program:
    writer = _Writer(schema, target)
    joint = writer.posterior(writer.scores(model, schema), decision.log_priors)
    proba = joint.map("exp").named("p")
    losses = joint * -1.0 if decision.costs is None else proba @ decision.costs
    caveat = ""
    if writer.needed:
        caveat = (
            f"A row gets {'NULL' if target == 'SQL' else 'NaN'} if it has a blank or an unseen "
            f"value in {listing(writer.needed)}: the export cannot integrate those out. Naive "
            "Bayes and TAN can."
        )
    unknown = total(writer.unknown).named("unknown") if writer.unknown else None
    possible = (decision.priors > 0).astype(float)
    return Program(schema, proba * possible, losses.named("loss"), unknown, caveat)


@dataclass
class _Writer:
    schema: Schema
    target: Target
    bounds: dict[Column, Floats] = field(default_factory=dict)
    unknown: list[Node] = field(default_factory=list)
    needed: dict[Column, None] = field(default_factory=dict)
    _inputs: dict[Any, Node] = field(default_factory=dict)

    def refuse(self, cause: str) -> NoReturn:
        members = _FAMILIES[self.target]
        texts = [self.schema.columns[i] for i in self.schema.texts]
        kinds = "".join(f" --kind {column}=ignore" for column in texts)
        option = f", kinds={dict.fromkeys(texts, 'ignore')}" * bool(texts)
        remedy = (
            f"The best model that can is fitted by --model auto --set members={members}{kinds}, or "
            f"in Python by AutoBayes(members={members.split(',')}{option})."
        )
        if not self.schema.nodes:
            remedy = "For ONNX, turn the text into a matrix of counts and fit on that."
        raise DataError(f"{cause} cannot be exported to {self.target}. {remedy}")

    # Inputs

    def _input(self, op: str, columns: Any, name: str) -> Node:
        key = op, tuple(columns)
        return self._inputs.setdefault(key, Node(op, len(key[1]), value=key[1], name=name))

    def filled(self, columns: Any) -> Node:
        return self._input("filled", columns, "has")

    def numbers(self, columns: Any) -> Node:
        """With 0 for blanks."""
        values = self._input("number", columns, "x")
        if not self.bounds.keys() & set(columns):
            return values
        bounds = np.array([self.bounds.get(column, [-1e140, 1e140]) for column in columns])
        return values.clip(*bounds.T).named("x")

    def state(self, schema: Schema, v: int) -> Node:
        """A variable's bin or level, counted from 0, and -1 for a blank."""
        column = schema.nodes[v]
        if v >= len(schema.numbers):
            return self._input("code", [column], "level")
        return (
            self.filled([column])
            .where_above(0, self.numbers([column]).bin(schema.edges[column]), -1)
            .named("bin")
        )

    def require(self, columns: list[Column]) -> None:
        for column in (own for own in columns if own not in self.needed):
            self.needed[column] = None
            is_level = column in self.schema.level_codes
            own = self._input("code", [column], "level") if is_level else self.filled([column]) - 1
            self.unknown.append(own.where_above(-1, 0, 1))

    def indicators(self, column: Column, levels: Any, blank: Floats | float = 0.0) -> Node:
        known = list(self.schema.level_codes[column])
        table = np.array([[own == level for level in levels] for own in known], float).reshape(
            -1, len(levels)
        )
        return self._input("code", [column], "level").look_up(
            np.vstack([table, np.zeros(len(levels)) + blank])
        )

    # Models

    def posterior(self, scores: Node, log_priors: Floats) -> Node:
        """Log probabilities. A row that no class allows gets the priors."""
        joint = (scores + log_priors).named("score")
        joint = (
            joint.reduce("max")
            .named("top")
            .where_above(NEVER / 1e9, joint, log_priors)
            .named("score")
        )
        odds = (joint - joint.reduce("max").named("top")).named("odds")
        return (odds - odds.map("exp").reduce("sum").map("log").named("total")).named("log_p")

    def scores(self, model: Any, schema: Schema) -> Node:
        match model:
            case Naive():
                return total(
                    [
                        *(
                            part
                            for terms in model.terms.values()
                            for part in self._terms(terms, schema)
                        ),
                        np.zeros(model.n_classes),
                    ]
                )
            case Discriminant():
                return self._gaussian(model, self._features(model, schema))
            case Mixture():
                if self.target == "SQL":
                    self.refuse("MixtureDA")
                terms = (
                    self.scores(model.gaussians, schema)[model.places.ravel()]
                    + model.log_shares.ravel()
                )
                return log_sum(terms, len(model.places))
            case Expanded(basis=AdditiveBasis() as basis):
                return self._gaussian(
                    model.linear, self._ramps(basis, model.linear.marginals.varies)
                )
            case Expanded(basis=KernelBasis() as basis):
                scores = self._gaussian(
                    model.linear, self._similarities(basis)[model.linear.marginals.varies]
                )
                states = [
                    self._input("code", [column], "level") + 1 for column in schema.level_codes
                ]
                numbers = (
                    [self.filled(schema.nodes[: len(schema.numbers)]).reduce("sum")]
                    if len(schema.numbers)
                    else []
                )
                return scores * total([*states, *numbers, 0]).at_most(1)
            case Networks():
                if len(model.members) > 1 and self.target == "SQL":
                    self.refuse("AODE")
                trees = joined([self._tree(network) for network in model.members])
                return log_sum(
                    trees[np.arange(trees.width).reshape(len(model.members), -1).T.ravel()],
                    len(schema.classes),
                )
            case Recalibrated():
                return self._calibrated(model, self.scores(model.inner, schema))
            case Blend():
                return self._blend(model, schema)
        raise TypeError(f"A {type(model).__name__} cannot be exported.")

    def _terms(self, terms: Any, schema: Schema) -> list[Node]:
        """The log-likelihoods of naive Bayes, less what all classes share."""

        def names(places: Any) -> list[Column]:
            return [schema.nodes[j] for j in places]

        def states(table: Floats, variables: Any, first: int) -> list[Node]:
            spans = {v: np.array(schema.span(schema.nodes[v]), int) - first for v in variables}
            return [
                self.state(schema, v).look_up(np.vstack([table[own], np.zeros(table.shape[1])]))
                for v, own in spans.items()
                if len(own)
            ]

        match terms:
            case TextTerms():
                column = schema.columns[schema.texts[terms.place]]
                self.refuse(f"The text column {column!r}")
            case LevelTerms():
                return states(
                    terms.table, len(schema.numbers) + terms.kept, len(schema.lower_edges)
                )
            case BinTerms():
                return states(terms.table, terms.kept, 0)
            case NormalTerms():
                parts = []
                for j in np.flatnonzero(terms.used):
                    z = _standardised(
                        self.numbers(names([j])), terms.means[:, j], terms.slopes[:, j]
                    )
                    parts.append(
                        self.filled(names([j])).where_above(
                            0, constant(terms.peaks[:, j]) - z.map("square"), 0
                        )
                    )
                return parts
            case FlagTerms():
                parts = []
                for column, zero, one in zip(
                    names(terms.columns), *np.split(terms.table, 2), strict=True
                ):
                    x = self.numbers([column])
                    own = x.map("abs").where_above(
                        0, (x - 1).map("abs").where_above(0, 0, one), zero
                    )
                    parts.append(self.filled([column]).where_above(0, own, 0))
                return parts
            case KernelTerms():
                return [
                    self.filled([column]).where_above(
                        0, _broken_line(self.numbers([column]), own.knots, own.logs), 0
                    )
                    for column, own in zip(names(terms.columns), terms.densities, strict=True)
                ]
        columns = names(
            terms.columns if isinstance(terms, PoissonTerms) else range(len(schema.numbers))
        )
        if not columns:
            return []
        counts, filled = self.numbers(columns), self.filled(columns)
        self.unknown.append((counts * -1.0).reduce("max").at_least(0))  # which the library refuses
        counts = counts.map("flush").clip(0, _MOST_DEVIATIONS)
        with np.errstate(divide="ignore"):
            match terms:
                case PoissonTerms():
                    return [counts @ np.log(terms.rates), filled @ -terms.rates]
                case WordTerms():
                    vetoes = 0 if terms.table.vetoes is None else terms.table.vetoes
                    return [counts @ (terms.table.finite + NEVER * vetoes)]
            assert isinstance(terms, PresenceTerms)
            present = counts.where_above(0, 1, 0)
            absent = terms.finite.absent + NEVER * (
                0 if terms.vetoes is None else terms.vetoes.absent
            )
            return [present @ terms.logs.T, (filled - present) @ absent]

    def _features(self, model: Discriminant, schema: Schema) -> Node | None:
        """Those that vary."""
        varies, n_numbers = model.marginals.varies, len(schema.numbers)
        columns = [schema.nodes[j] for j in np.flatnonzero(varies[:n_numbers])]
        parts = [self.numbers(columns)] if columns else []
        for column, codes in schema.level_codes.items():
            if levels := [level for level, code in codes.items() if varies[n_numbers + code]]:
                parts.append(self.indicators(column, levels))
                columns.append(column)
        self.require(columns)
        return joined(parts) if parts else None

    def _gaussian(self, model: Discriminant, features: Node | None) -> Node:
        gaussian = model.gaussian
        if features is None or not features.width:
            return constant(np.zeros(len(gaussian.means)))
        z = _standardised(features, gaussian.units.centre, gaussian.units.factor)
        if gaussian.is_linear:
            return z @ gaussian.discriminants[0] + gaussian.discriminants[1]
        if z.width > _MOST_QUADRATIC:
            self.refuse(f"A covariance for each class over more than {_MOST_QUADRATIC:,} features")
        factors = gaussian.factors
        if not isinstance(factors, Whitened):
            factors = Whitened([matrix.dense() for matrix in model.matrices], None)
        distances = [
            (z @ own - mean @ own).map("square").reduce("sum")
            for own, mean in zip(factors.whiteners, gaussian.means, strict=True)
        ]
        return joined(distances) * -0.5 + factors.log_peaks

    def _levels(self, indicators: Indicators, blanks: Floats) -> list[Node]:
        own = zip(indicators.columns, indicators.levels, strict=True)
        return [
            self.indicators(column, levels, blanks[indicators.owners == i])
            for i, (column, levels) in enumerate(own)
        ]

    def _ramps(self, basis: AdditiveBasis, varies: Any) -> Node | None:
        if not varies.any():
            return None
        names = [*basis.columns, *(basis.indicators.columns[i] for i in basis.indicators.owners)]
        self.require([name for name, own in zip(names, varies, strict=True) if own])
        parts = self._levels(basis.indicators, np.zeros(len(basis.indicators.owners)))
        if basis.columns:
            columns = list(dict.fromkeys(basis.columns))
            within = self.numbers(columns)[list(map(columns.index, basis.columns))].clip(
                basis.lows, basis.highs
            )
            parts.insert(0, _standardised(within, basis.lows, 1 / (basis.highs - basis.lows)))
        return joined(parts)[varies]

    def _similarities(self, basis: KernelBasis) -> Node:
        if self.target == "SQL":
            self.refuse("The kernel of FlexibleDA")
        own, n_numbers = basis.coordinates, len(basis.coordinates.columns)
        parts = self._levels(own.indicators, own.means[n_numbers:])
        blanks = [
            self._input("code", [own.indicators.columns[i]], "level").where_above(-1, 0, 1)
            for i in own.indicators.owners
        ]
        if n_numbers:
            z = _standardised(self.numbers(own.columns), own.medians, 1 / own.spreads)
            filled = self.filled(own.columns)
            size = (z.map("abs") + (z.map("square") + 1).map("sqrt")).map("log").at_most(FURTHEST)
            parts.insert(
                0, filled.where_above(0, z.where_above(0, size, size * -1.0), own.means[:n_numbers])
            )
            blanks.insert(0, constant(1) - filled)
        if not parts:
            return constant(np.ones(len(basis)))
        points = ((joined(parts) - own.means) * own.factors * (basis.scales * GRID)).map(
            "round"
        ) * (1 / GRID)
        squares = points.map("square").reduce("sum") + joined(blanks) @ basis.variances[:, None]
        squares = (
            squares + points @ (-2 * basis.landmarks.T) + (basis.landmarks**2).sum(axis=1)
        ).at_least(0)
        factor, is_squared, slope = SHAPES[basis.shape]
        r = (squares if is_squared else squares.map("sqrt")) * (
            factor / basis.width ** (1 + is_squared)
        )
        return (r * slope + 1) * (r * -1.0).map("exp")

    def _tree(self, network: Network) -> Node:
        """Messages from the leaves to the roots. Each runs over classes, and then over states."""
        schema, n_classes = network.schema, len(network.schema.classes)
        if CLASS in network.children or ((network.strides > 0).sum(axis=1) > 2).any():
            self.refuse("A network that is no tree under the class")
        inbox: dict[int, list[Node]] = {CLASS: [constant(np.zeros(n_classes))]}
        for f, v in enumerate(network.children.tolist()):
            parents, logs = network.table(f)
            logs = logs.reshape(-1, *logs.shape[-2:]).transpose(2, 0, 1)  # classes x parent x child
            state, size = self.state(schema, v), logs.shape[2]
            if v not in inbox:
                message = state.look_up(
                    np.vstack([logs.reshape(-1, size).T, np.zeros(logs[..., 0].size)])
                )
            else:
                allowed = np.vstack([np.where(np.eye(size), 0, NEVER), np.zeros(size)])
                below = total([state.look_up(np.tile(allowed, n_classes)), *inbox.pop(v)]).named(
                    "below"
                )
                tops = below.reduce("max", n_classes).named("top")
                shares = (
                    (below - tops[np.repeat(np.arange(n_classes), size)]).map("exp").named("share")
                )
                sums = shares @ block_diag(*np.exp(logs).transpose(0, 2, 1))
                message = sums.map("log") + tops[np.repeat(np.arange(n_classes), logs.shape[1])]
            inbox.setdefault(parents[0] if parents else CLASS, []).append(message)
        return total(inbox[CLASS])

    def _doubted(self, logs: Node, log_shares: Floats, doubt: float) -> Node:
        """The posterior with some doubt, over the prior."""
        possible = np.isfinite(log_shares)
        logs = (
            logs.map("exp") * (1 - doubt) + np.where(possible, doubt * np.exp(log_shares), 1)
        ).map("log")
        return ((logs - np.where(possible, log_shares, 0)) * possible).named("evidence")

    def _calibrated(self, model: Recalibrated, scores: Node) -> Node:
        logs = self.posterior(scores, model.log_shares).at_least(-FAR) * model.power
        if any(model.curves):
            others = np.nonzero(~np.eye(logs.width, dtype=bool))[1]
            odds = (logs - log_sum(logs[others], logs.width)).clip(-FAR, FAR).named("odds")
            mapped = joined(
                [
                    _curve(odds[k], *map(np.array, own)) if own else odds[k]
                    for k, own in enumerate(model.curves)
                ]
            )
            logs = mapped.at_most(0) - ((mapped.map("abs") * -1.0).map("exp") + 1).map("log")
        even = np.where(np.isfinite(model.log_shares), 0, -np.inf)
        return self._doubted(self.posterior(logs, even), model.log_shares, DOUBT)

    def _blend(self, model: Blend, schema: Schema) -> Node:
        assert isinstance(schema.design, Members)
        self.bounds = dict(zip(schema.design.bounded, schema.design.bounds.T, strict=True))
        even = np.where(np.isfinite(model.log_shares), 0, -np.inf)

        def evidence(scores: Node, power: float, doubt: float) -> Node:
            ratios = self.posterior(scores, even).at_least(-FAR)
            return self._doubted(
                self.posterior(ratios * power, model.log_shares), model.log_shares, doubt
            )

        scores = total(
            [
                evidence(self.scores(own.model, own.schema), own.power, model.doubts[0])
                * own.weight
                for own in model.voices
            ]
        )
        biases = scores.map("abs").reduce("max").where_above(1e-12, model.biases, 0)
        return evidence(scores + biases, 1, model.doubts[1])


def _standardised(x: Node, centres: Floats, factors: Floats) -> Node:
    """Within such bounds that neither it nor its square overflows or underflows."""
    # One number in each class's units is cut at one place, so that the classes keep their order.
    reach = _MOST_DEVIATIONS / (factors.max() if x.width == 1 else factors)
    deviations = (x - centres).clip(-reach, reach)
    return (
        deviations.map("abs").where_above(1 / _MOST_DEVIATIONS / factors, deviations, 0) * factors
    ).named("z")


def _broken_line(x: Node, knots: Floats, table: Floats) -> Node:
    """Straight between the knots, and on beyond the last."""
    piece = x.bin(knots[1:-1].tolist())
    shares = (x - piece.look_up(knots[:-1, None])).map("flush") * piece.look_up(
        1 / np.diff(knots)[:, None]
    )
    return piece.look_up(table[:-1]) + shares.named("share") * piece.look_up(np.diff(table, axis=0))


def _curve(x: Node, knots: Floats, values: Floats) -> Node:
    return (
        _broken_line(x.clip(knots[0], knots[-1]), knots, values[:, None])
        if len(knots) > 1
        else constant(values)
    )
