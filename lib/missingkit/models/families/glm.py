"""The families of generalized linear models, which are defined by two derivatives in ``eta``."""

from abc import abstractmethod

import numpy as np

from missingkit.models.families.base import Family, Sample, Scale, Weights, apply_weights
from missingkit.models.newton import Objective


class GeneralizedLinearFamily(Family):
    """A family with one linear predictor, whose methods are elementwise and broadcast."""

    def build_objective(
        self, X: np.ndarray, y: np.ndarray, offset: Scale = 0.0, weights: Weights = None
    ) -> Objective:
        def evaluate_objective(beta: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            eta = np.matvec(X, beta) + offset
            score, curvature = self.compute_derivatives(y, eta)
            return (
                apply_weights(self.compute_log_kernel(y, eta), weights).sum(axis=-1),
                np.vecmat(apply_weights(score, weights), X),
                (X.mT * apply_weights(curvature, weights)[..., None, :]) @ X,
            )

        return evaluate_objective

    def linearize_model(self, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
        X, y, offset, weights = sample
        if self.is_linear and weights is None:
            return X, y - offset
        eta = self.initialize_predictor(y)
        score, curvature = self.compute_derivatives(y, eta)
        root = np.sqrt(apply_weights(curvature, weights))
        return X * root[..., None], (eta - offset + score / curvature) * root

    def compute_scores(self, sample: Sample, theta: np.ndarray) -> np.ndarray:
        return self.compute_working_values(sample, theta)[0][..., None, :] * sample.X.mT

    def compute_working_values(
        self, sample: Sample, theta: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's score in ``eta`` and its expected information, without weights."""
        eta = self.compute_predictor(sample.X, theta, sample.offset)
        return self.compute_derivatives(sample.y, eta)

    @abstractmethod
    def initialize_predictor(self, y: np.ndarray) -> np.ndarray:
        """Return the link function of ``y``, shrunk away from the boundary of the support."""

    @abstractmethod
    def compute_derivatives(self, y: np.ndarray, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the first and the negated second derivative in ``eta``, at unit scale."""
