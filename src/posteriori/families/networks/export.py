"""The scores of networks that are trees under the class."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.linalg import block_diag

from posteriori.arrays import Floats
from posteriori.export.graph import LOG_ZERO, Expression, constant, joined, log_sum, total
from posteriori.export.inputs import Inputs
from posteriori.families.networks.network import CLASS, Network
from posteriori.inference.exported_reasons import Contributions, ExportedPair, added_up

_MOST_NUMBERS = 50_000  # in the messages of the reasons; more take engines minutes to plan
_CERTAIN = 1e100  # log-odds, at which a class is ruled out and further cells change nothing


def mean_of_trees(inputs: Inputs, networks: Sequence[Network]) -> Expression:
    if len(networks) > 1 and inputs.target == "SQL":
        inputs.refuse("AODE")
    trees = joined([_tree(inputs, network) for network in networks])
    by_class = np.arange(trees.width).reshape(len(networks), -1).T
    return log_sum(trees[by_class.ravel()], len(by_class))


def _tree(inputs: Inputs, network: Network) -> Expression:
    """Messages from the leaves to the roots. Each runs over classes, and then over states."""
    schema, n_classes = network.schema, len(network.schema.classes)
    if CLASS in network.children or ((network.strides > 0).sum(axis=1) > 2).any():
        inputs.refuse("A network that is no tree under the class")
    inbox: dict[int, list[Expression]] = {CLASS: [constant(np.zeros(n_classes))]}
    for v, parent, logs in _arcs(network):
        message = _message(inputs.state(schema, v), logs, inbox.pop(v, []))
        inbox.setdefault(parent, []).append(message)
    return total(inbox[CLASS])


def tree_reasons(inputs: Inputs, network: Network, pair: ExportedPair) -> Contributions:
    """How the log-odds move as the cells are filled in, parents first.

    In a complete row, that is the column's own table. Under a blank, the cell first tells of that
    blank, so the messages between it and its root are sent again.
    """
    schema, terms = network.schema, []
    positions = np.r_[schema.numbers, schema.categories].tolist()
    arcs = {v: (parent, logs) for v, parent, logs in _arcs(network)}
    paths: dict[int, list[int]] = {CLASS: []}  # from each variable up to its root
    for v in network.revealing_order.tolist():
        paths[v] = [v, *paths[arcs[v][0]]]
    del paths[CLASS]
    if sum(arcs[v][1].size for path in paths.values() for v in path) > _MOST_NUMBERS:
        inputs.refuse_reasons("so large a network")

    states = {v: inputs.state(schema, v) for v in arcs}
    inbox: dict[int, dict[int, Expression]] = {v: {} for v in (*arcs, CLASS)}
    odds: dict[int, Expression] = {}  # under each root, so far
    for v, path in paths.items():
        for sender in path:
            parent, logs = arcs[sender]
            inbox[parent][sender] = _message(states[sender], logs, list(inbox[sender].values()))
        root = path[-1]
        after = pair.gap(inbox[CLASS][root]).clip(-_CERTAIN, _CERTAIN).named("odds")
        terms.append((positions[v], after - odds.get(root, 0.0)))
        odds[root] = after
    return added_up(terms)


def _arcs(network: Network) -> Iterator[tuple[int, int, Floats]]:
    """From the leaves up: a variable, its parent, and its logs as classes x parent x child."""
    for t, v in enumerate(network.children.tolist()):
        parents, logs = network.table(t)
        by_class = logs.reshape(-1, *logs.shape[-2:]).transpose(2, 0, 1)
        yield v, parents[0] if parents else CLASS, by_class


def _message(state: Expression, logs: Floats, received: list[Expression]) -> Expression:
    """What a variable and all below it tell of each class and state of its parent."""
    n_classes, n_parent_states, n_states = logs.shape
    if not received:
        return state.look_up(
            np.vstack([logs.reshape(-1, n_states).T, np.zeros(n_classes * n_parent_states)])
        )
    allowed = np.vstack([np.where(np.eye(n_states), 0, LOG_ZERO), np.zeros(n_states)])
    below = total([state.look_up(np.tile(allowed, n_classes)), *received]).named("below")
    tops, classes = below.reduce("max", n_classes).named("top"), np.arange(n_classes)
    shares = (below - tops[classes.repeat(n_states)]).map("exp").named("share")
    sums = shares @ block_diag(*np.exp(logs).transpose(0, 2, 1))
    return sums.map("log") + tops[classes.repeat(n_parent_states)]
