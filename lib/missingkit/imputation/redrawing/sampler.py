"""Chained equations with fixed models, on selected rows, subject to a set of rules.

``impute`` uses it on the rows where a rule constrains a draw, and ``transform`` on new rows.
"""

from collections.abc import Collection, Hashable
from functools import partial
from itertools import product

import numpy as np

from missingkit.imputation.constraints.expressions import Values
from missingkit.imputation.constraints.rules import Identity, Masks, Rule, SkipRule
from missingkit.imputation.constraints.solving import find_roots, project_to_range, snap_to_grid
from missingkit.imputation.redrawing.models import CANDIDATE_COUNT, ColumnModels

PROPOSAL_COUNT = 40  # in each round of rejection sampling
REJECTION_ROUNDS = 6
MODEL_ROUNDS = 2  # later rounds propose observed values, which reach improbable levels


def _select_best(candidates: np.ndarray, scores: np.ndarray, row_count: int) -> np.ndarray:
    """Return each row's first candidate of highest score. The last axis repeats the rows."""
    shape = len(candidates), -1, row_count
    best = scores.reshape(shape).argmax(axis=1, keepdims=True)
    return np.take_along_axis(candidates.reshape(shape), best, axis=1)[:, 0]


class ConstrainedSampler:
    """Redraws the cells ``missing_masks`` of ``values``, a (chains, rows) array for each column."""

    def __init__(
        self, models: ColumnModels, values: Values, missing_masks: Masks, rng: np.random.Generator
    ) -> None:
        self.models, self.planner, self.rng = models, models.planner, rng
        self.rules = self.planner.rules
        self.values, self.missing_masks = values, missing_masks
        self.deltas: Values = {}  # the shift in each row, once ``apply_deltas`` has run
        self.drawn: Collection[Hashable] = ()  # derived columns whose given values are only draws
        self.rules.update_values(values, missing_masks)
        # The cells that an observed derived value constrains; the first such identity owns each.
        self.free_masks = {
            x: mask for x, mask in missing_masks.items() if x not in self.rules.identities
        }
        self.owned_masks: dict[Hashable, dict[Hashable, np.ndarray]] = {}
        for label in self.rules.identities:
            sources = [x for x in self.rules.find_ancestors(label) if x in self.free_masks]
            owned = {x: self.free_masks[x] & ~missing_masks[label] for x in sources}
            self.owned_masks[label] = {x: mask for x, mask in owned.items() if mask.any()}
            self.free_masks |= {x: self.free_masks[x] & ~mask for x, mask in owned.items()}

    def run_iteration(self, fixed: Collection[Hashable] = (), is_initial: bool = False) -> None:
        """Redraw each column that is not in ``fixed``, and then enforce the rules.

        The initial iteration predicts each column only from those already drawn.
        """
        labels = [x for x, mask in self.free_masks.items() if mask.any() and x not in fixed]
        labels.sort(key=lambda label: len(self.rules.find_ancestors(label)))
        for first, second in [] if is_initial or fixed else self.planner.coupled_pairs:
            if len(rows := np.flatnonzero(self.free_masks[first] & self.free_masks[second])):
                self._store_values(rows, {first: self._draw_column(first, rows, [second], True)})
                self._store_values(rows, {second: self._draw_column(second, rows, [])})
        for index, label in enumerate(labels):
            rows = np.flatnonzero(self.free_masks[label])
            excluded = self.rules.find_descendants(label)
            if is_initial:
                excluded += [*labels[index:], *self.rules.find_descendants(*labels[index:])]
            outcomes = [] if is_initial else self.planner.list_outcomes(label)
            if outcomes:
                draws = self._draw_compatibly(label, rows, excluded, outcomes)
            else:
                draws = self._draw_column(label, rows, excluded)
            self._store_values(rows, {label: draws})
            self._reject_violations(label, self.free_masks[label])
        for identity in self.rules.identities.values():
            self._enforce_identity(identity)
        for label, mask in self.free_masks.items():
            self._reject_violations(label, self.missing_masks[label] & ~mask)

    def _select_rows(
        self, rows: np.ndarray, changes: Values | None = None, labels: Collection[Hashable] = ()
    ) -> Values:
        """Return the values in ``rows``, with ``changes`` and what the rules compute from them."""
        subset = {label: self.values[label][:, rows] for label in labels or self.values}
        if changes:
            subset |= changes
            affected = {*changes, *self.rules.find_descendants(*changes)}
            masks = {x: self.missing_masks[x][rows] & (x in affected) for x in self.rules}
            self.rules.update_values(subset, masks)
        return subset

    def _store_values(self, rows: np.ndarray, changes: Values) -> None:
        subset = self._select_rows(rows, changes)
        for label in (*changes, *self.rules.find_descendants(*changes)):
            self.values[label][:, rows] = subset[label]

    def _draw_column(
        self, label: Hashable, rows: np.ndarray, excluded: list[Hashable], is_proposal: bool = False
    ) -> np.ndarray:
        delta = self.deltas[label][rows] if label in self.deltas else None
        subset = self._select_rows(rows)
        return self.models.draw_column(label, subset, self.rng, excluded, delta, is_proposal)

    def _draw_compatibly(
        self, label: Hashable, rows: np.ndarray, excluded: list[Hashable], outcomes: list[Hashable]
    ) -> np.ndarray:
        """Select among proposals in proportion to the density of ``outcomes``, as SMC-FCS does."""
        repeated = np.tile(rows, CANDIDATE_COUNT)
        candidates = self._draw_column(label, repeated, [*excluded, *outcomes], is_proposal=True)
        if label not in self.deltas and label not in self.rules:
            candidates[:, : len(rows)] = self.values[label][:, rows]
        subset = self._select_rows(repeated, {label: candidates})
        scores = self.rng.gumbel(size=candidates.shape)
        with np.errstate(all="ignore"):
            for outcome in outcomes:
                scores += self.models.draw_log_density(outcome, subset, self.rng)
        return _select_best(candidates, np.where(np.isnan(scores), -np.inf, scores), len(rows))

    def _compute_error(
        self, identity: Identity, rows: np.ndarray, changes: Values, label: Hashable, x: np.ndarray
    ) -> np.ndarray:
        labels = [identity.label, *self.rules.find_ancestors(identity.label)]
        subset = self._select_rows(rows, changes | {label: x}, labels)
        return identity.compute_values(subset) - subset[identity.label]

    def _solve_source(
        self, identity: Identity, rows: np.ndarray, changes: Values, label: Hashable
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the value of ``label`` that satisfies ``identity``, and that value clipped."""
        target = self.planner.get_target(label)
        compute_error = partial(self._compute_error, identity, rows, changes, label)
        roots = find_roots(compute_error, self.values[label][:, rows], target.observed.std() or 1)
        roots = snap_to_grid(roots, compute_error, target, identity.tolerance)
        return roots, project_to_range(roots, target)

    def _enforce_identity(self, identity: Identity) -> None:
        """In each row, solve for one missing source, and draw the others given the result."""
        owned, columns = self.owned_masks[identity.label], self.planner.encoded.columns
        numeric = [label for label in owned if not columns[label].is_categorical]
        # Prefer the source with the most distinct values, which suffers least from rounding.
        numeric.sort(key=lambda label: -len(self.planner.get_target(label).levels))
        is_unsolved = np.ones_like(self.missing_masks[identity.label])
        for solved in numeric:
            row_mask, is_unsolved = owned[solved] & is_unsolved, is_unsolved & ~owned[solved]
            for label in owned:
                if label != solved and len(rows := np.flatnonzero(row_mask & owned[label])):
                    self._redraw_pair(identity, rows, label, solved)
        # Move what the inferred range of one source cannot absorb to the next. If none can, the
        # observed derived value overrides that range.
        for is_last_resort, label in product((False, True), numeric):
            is_violated = self.find_violations(identity)
            if not len(rows := np.flatnonzero(owned[label] & is_violated.any(axis=0))):
                continue
            roots, values = self._solve_source(identity, rows, {}, label)
            if is_last_resort and identity.label not in self.drawn:
                values = roots.clip(*self.planner.get_target(label).bounds)
            is_replaced = is_violated[:, rows] & ~np.isnan(values)
            self._store_values(
                rows, {label: np.where(is_replaced, values, self.values[label][:, rows])}
            )

    def _redraw_pair(
        self, identity: Identity, rows: np.ndarray, label: Hashable, solved: Hashable
    ) -> None:
        descendants = self.rules.find_descendants(label, solved)
        excluded = [solved, *(x for x in descendants if x != identity.label)]
        changes = {label: self._draw_column(label, rows, excluded)}
        roots, changes[solved] = self._solve_source(identity, rows, changes, solved)
        is_satisfied = ~self.find_violations(identity)[:, rows]
        is_accepted = (roots == changes[solved]) | ~(is_satisfied | np.isnan(roots))
        self._store_values(
            rows,
            {x: np.where(is_accepted, new, self.values[x][:, rows]) for x, new in changes.items()},
        )

    def find_violations(
        self, rule: Rule, rows: np.ndarray | None = None, subset: Values | None = None
    ) -> np.ndarray:
        """Return a (chains, rows) mask of the rows whose imputed sources contradict ``rule``.

        ``subset`` has proposed values for ``rows``. By default, all current values are checked.
        """
        subset = subset or self.values
        values, computed = subset[rule.label], rule.compute_values(subset)
        is_valid = computed == values
        if isinstance(rule, Identity):
            low, high = self.planner.get_derived_range(rule)
            is_valid = (
                (np.abs(computed - values) <= rule.tolerance) & (low <= values) & (values <= high)
            )
        is_imputed = np.any(
            [self.missing_masks[x] for x in self.rules.find_ancestors(rule.label)], axis=0
        )
        return ~is_valid & (is_imputed if rows is None else is_imputed[rows])

    def _find_rejected(
        self, label: Hashable, rows: np.ndarray, values: np.ndarray, is_strict: bool
    ) -> np.ndarray:
        """Return a mask of the proposed ``values`` of ``label`` that a rule rejects."""
        subset, is_rejected = self._select_rows(rows, {label: values}), np.zeros(values.shape, bool)
        for rule in (self.rules[x] for x in self.rules.find_descendants(label)):
            is_rejected |= self.find_violations(rule, rows, subset)
            if is_strict and isinstance(rule, SkipRule):
                # Beside an observed constant, a false condition has the constant's likelihood.
                likelihood = np.mean(self.planner.get_target(rule.label).observed == rule.code)
                is_constant = (subset[rule.label] == rule.code) & ~self.missing_masks[rule.label][
                    rows
                ]
                is_false = rule.expression.evaluate(subset) == 0
                is_rejected |= (
                    is_constant & is_false & (self.rng.random(values.shape) >= likelihood)
                )
        return is_rejected

    def _reject_violations(self, label: Hashable, row_mask: np.ndarray) -> None:
        """Redraw ``label`` until the rules that read it hold: a draw from a truncated density.

        A categorical condition or a threshold cannot be solved for.
        """
        descendants, rows = self.rules.find_descendants(label), np.flatnonzero(row_mask)
        if not descendants or not len(rows):
            return
        is_pending = self._find_rejected(label, rows, self.values[label][:, rows], True)
        for attempt in range(REJECTION_ROUNDS):
            rows, is_pending = rows[is_pending.any(axis=0)], is_pending[:, is_pending.any(axis=0)]
            if not len(rows):
                return
            repeated = np.tile(rows, PROPOSAL_COUNT)
            if attempt < MODEL_ROUNDS:
                draws = self._draw_column(label, repeated, descendants)
            else:
                observed = self.planner.get_target(label).observed
                draws = self.rng.choice(observed, (len(is_pending), len(repeated)))
            is_valid = ~self._find_rejected(label, repeated, draws, attempt < REJECTION_ROUNDS - 1)
            is_accepted = is_pending & (_select_best(is_valid, is_valid, len(rows)))
            chosen = _select_best(draws, is_valid, len(rows))
            self._store_values(
                rows, {label: np.where(is_accepted, chosen, self.values[label][:, rows])}
            )
            is_pending &= ~is_accepted

    def apply_deltas(self, deltas: Values) -> None:
        """Draw each shifted column once more, and then the columns that depend on them."""
        self.deltas = deltas
        self.run_iteration(fixed=self.values.keys() - deltas.keys())
        self.run_iteration(fixed=deltas)

    def check_rules(self) -> list[str]:
        """Return a warning for each detected rule that does not hold. Raise for a declared one."""
        messages = []
        for label, rule in self.rules.items():
            if self.find_violations(rule).any():
                messages.append(
                    f"In some rows, no imputed values were found that agree with {label!r} and "
                    f"its rule, {rule.expression.text}. Check those columns and their bounds."
                )
                if not (isinstance(rule, Identity) and rule.is_detected):
                    raise ValueError(messages[-1])
        return messages
