"""One layer's fitted null model: its links' probabilities and weights, its exact means, and its free parameters."""

from collections.abc import Iterator
from itertools import combinations, combinations_with_replacement, product
from typing import NamedTuple

import numpy as np

from triads_cli.data.arrays import Array, Bools, Floats, Ints, classes_of
from triads_cli.data.network import Network
from triads_cli.data.patterns import MUTUAL, OUT, REVERSED, TRIADS
from triads_cli.errors import InputError
from triads_cli.kernels.fitting import Terms, link_probabilities, state_probabilities
from triads_cli.kernels.patterns import TRIAD
from triads_cli.nulls.binary import MOST_STEPS, BinaryFit, Multipliers, fit_binary
from triads_cli.nulls.keys import Key
from triads_cli.nulls.models import Model
from triads_cli.nulls.sampling import Ensemble, ensemble
from triads_cli.nulls.weights import NEGLIGIBLE, WeightFit, fit_weights

MOST_CLASSES = 100_000  # distinct combinations of degrees that a fit takes
MOST_WEIGHTED_PAIRS = 100_000_000  # suppliers x users that a fit of the weights takes
MOST_EXACT_CLASSES = 5_000  # distinct combinations of degrees for which exact means are computed
_PAIRS_AT_ONCE = 1 << 21
_LINKS_IN_TRIAD = np.array([len(triad.arcs) for triad in TRIADS])


class PartSummary(NamedTuple):
    """How one part of a model fits: its links, or one kind of its weights."""

    part: str
    residual: float
    steps: int
    log_likelihood: float
    parameters: int
    aic: float


class FittedModel(NamedTuple):
    """A model of a layer's links, with one fit for each part of its weights, or none for a layer without weights."""

    binary: BinaryFit
    weights: tuple[WeightFit, ...]

    def ensemble(self, key: Key) -> Ensemble:
        """Return the model's samples under a random key."""
        rates = np.array([fit.rates for fit in self.weights]) if self.weights else None
        return ensemble(self.binary.multipliers, rates, key)

    def summaries(self) -> list[PartSummary]:
        """Describe the fit of each part, the links first."""
        multipliers = self.binary.multipliers
        parameters = free_parameters(multipliers, bool(self.weights))
        fits: list[BinaryFit | WeightFit] = [self.binary, *self.weights]
        return [
            PartSummary(part, fit.residual, fit.steps, fit.log_likelihood, count, aic(fit.log_likelihood, count))
            for (part, count), fit in zip(parameters.items(), fits, strict=True)
        ]

    def probabilities(self, sources: Ints) -> Floats:
        """Return the probability of each link from these nodes, as `result[source, node]`."""
        return self._chances(sources, (OUT, MUTUAL))

    def expected_weights(self, sources: Ints) -> Floats:
        """Return the mean weight of each link from these nodes, as `result[source, node]`. No link weighs 0."""
        return np.asarray(sum(self._money(sources, state) for state in (OUT, MUTUAL)))

    def expected_triads(self) -> dict[str, Floats]:
        """Return the exact means of the 13 triads' `count`, and of their `flux` if there are weights.

        Pairs are independent, so a link's triads follow from a sum over third nodes, which is a matrix product.
        Nodes with equal degrees share a row, and the cost is O(distinct degrees^3).
        """
        multipliers = self.binary.multipliers
        first, node_class, sizes = classes_of(multipliers.degrees)
        if len(sizes) > MOST_EXACT_CLASSES:
            raise InputError(
                f"The layer has {len(sizes):,} distinct combinations of degrees, and the limit for exact means is "
                f"{MOST_EXACT_CLASSES:,}. Use the means of samples, or map the nodes to coarser ones."
            )
        chances = state_probabilities(*[multipliers.terms.of(first)] * 2)
        money = {state: self._money_by_class(state, node_class) for state in (OUT, MUTUAL) if self.weights}
        links, fluxes = np.zeros((2, 14))
        for one, other in combinations_with_replacement(range(4), 2):
            for rows, thirds in _third_nodes(chances[one], chances[other], sizes) if other else ():
                pairs = sizes[rows, None] * (sizes - (rows[:, None] == np.arange(len(sizes))))
                # The same sums serve the links from the rows' nodes and, with the two states exchanged, those to them.
                for state, is_back in product((OUT, MUTUAL), range(1 + (one != other))):
                    triad = TRIAD[state, other, one] if is_back else TRIAD[state, one, other]
                    links[triad] += np.vdot(pairs * chances[REVERSED[state] if is_back else state, rows], thirds)
                    if money:
                        fluxes[triad] += np.vdot((money[state].T if is_back else money[state])[rows], thirds)
        return {"count": links[1:] / _LINKS_IN_TRIAD} | ({"flux": fluxes[1:]} if money else {})

    def _chances(self, sources: Ints, states: tuple[int, ...]) -> Floats:
        terms = self.binary.multipliers.terms
        chances = link_probabilities(terms.of(sources), terms, states)
        chances[np.arange(len(sources)), sources] = 0
        return chances

    def _money(self, sources: Ints, state: int) -> Floats:
        """The mean weight of each link, counting it only when its pair is in this state."""
        fit = next(fit for fit in self.weights if state in fit.part.states)
        is_fitted = self._chances(sources, fit.part.states) >= NEGLIGIBLE
        rates = np.where(is_fitted, fit.rates[0, sources, None] + fit.rates[1], np.inf)
        return np.asarray(self._chances(sources, (state,)) / rates)

    def _money_by_class(self, state: int, node_class: Ints) -> Floats:
        order = np.argsort(node_class, kind="stable")
        starts = np.flatnonzero(np.diff(node_class[order], prepend=-1))
        suppliers, totals = np.flatnonzero(self.binary.multipliers.out_degrees), np.zeros((len(starts), len(starts)))
        for rows in _row_blocks(len(suppliers), len(order)):
            by_class = np.add.reduceat(self._money(suppliers[rows], state)[:, order], starts, axis=1)
            np.add.at(totals, node_class[suppliers[rows]], by_class)
        return totals


def fit_model(network: Network, model: Model, most_steps: int = MOST_STEPS) -> FittedModel:
    """Fit a model's links, and its weights if the network has any. Raises `FitError` if a part does not converge."""
    binary = fit_binary(network, model, most_steps)
    return FittedModel(binary, fit_weights(network, binary.multipliers, most_steps))


def aic(log_likelihood: float, parameters: int) -> float:
    """Return Akaike's information criterion, of which less is better."""
    return 2 * parameters - 2 * log_likelihood


def free_parameters(multipliers: Multipliers, is_weighted: bool) -> dict[str, int]:
    """Count, for each part of a fitted model by name, the independent ways in which its multipliers can change it.

    That leaves out multipliers whose links are all forced, and shifts that cancel, such as adding a constant to every
    supplier's multiplier and taking it from every user's. Only the levels decide it, so a stored fit is enough.
    """
    model = multipliers.model
    first, _, sizes = classes_of(multipliers.levels)
    levels = multipliers.terms.level[:, first]
    is_possible = state_probabilities(*[Terms(np.zeros(levels.shape), levels)] * 2) > 0
    added = np.vstack([np.zeros(len(model.degrees)), model.design])  # by each state, to each of a node's degrees
    # The model depends on the multipliers through the odds between any two possible states of a pair.
    one, other = np.transpose(list(combinations(range(4), 2)))
    back = added[list(REVERSED)]
    odds = is_possible[one] & is_possible[other], added[one] - added[other], back[one] - back[other]
    counts = {model.binary: _rank(*odds, sizes)}
    for part in model.weight_parts if is_weighted else ():
        # And through each possible link's rate: its supplier's first multiplier plus its user's second.
        is_link = is_possible[list(part.states)].any(0)
        counts[part.name] = _rank(np.array([is_link, is_link.T]), np.eye(2), np.eye(2)[::-1], sizes)
    return counts


def _rank(applies: Bools, own: Floats, partner: Floats, sizes: Floats) -> int:
    """The rank of the linear forms `own[f] . x_i + partner[f] . x_j`, for nodes i != j where `applies[f, a, b]`.

    Here a and b are the nodes' classes. Nodes of a class are interchangeable, so the rank splits into that for moves
    of whole classes, and that for each class's moves of one member against another.
    """
    classes, diagonal = len(sizes), np.arange(len(sizes))
    applies = applies & (sizes > np.eye(classes))
    if not applies.any():
        return 0
    gram = np.einsum("fab,fkl->akbl", applies, own[:, :, None] * partner[:, None, :])
    gram[diagonal, :, diagonal] += _squares(applies.sum(2), own)
    gram = gram.reshape(classes * own.shape[1], classes * own.shape[1])
    used = np.flatnonzero(gram.diagonal())
    inside = applies[:, diagonal, diagonal]
    opposed = _squares(applies.sum(2) - inside * (sizes < 3), own) + _squares(inside, own - partner)
    return int(_ranks(gram[used][:, used]) + (sizes - 1) @ _ranks(opposed))


def _squares(times: Array, vectors: Floats) -> Floats:
    return np.asarray(np.einsum("fa,fk,fl->akl", times, vectors, vectors))


def _ranks(grams: Floats) -> Ints:
    """The matrices hold small integers, so rounding stays far below their least positive eigenvalue."""
    return np.asarray((np.linalg.eigvalsh(grams) > 1e-8).sum(-1))


def _third_nodes(first: Floats, second: Floats, sizes: Floats) -> Iterator[tuple[Ints, Floats]]:
    """For two nodes of any two classes, sum first x second over all other nodes. Yields some rows at a time.

    The two classes' own members are added apart: subtracting the pair would leave rounding errors where 0 is exact.
    """
    to_others = second.copy()
    np.fill_diagonal(to_others, 0)
    for rows in _row_blocks(len(sizes), len(sizes)):
        is_same = rows[:, None] == np.arange(len(sizes))
        thirds = np.where(is_same, 0, first[rows] * sizes) @ to_others.T
        thirds += np.maximum(sizes[rows, None] - 1 - is_same, 0) * first[rows, rows, None] * second[:, rows].T
        yield rows, thirds + ~is_same * (sizes - 1) * first[rows] * second.diagonal()


def _row_blocks(rows: int, columns: int) -> Iterator[Ints]:
    step = max(_PAIRS_AT_ONCE // max(columns, 1), 1)
    return (np.arange(first, min(first + step, rows)) for first in range(0, rows, step))
