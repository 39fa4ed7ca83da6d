"""Positive definite systems. Zeros are known while tracing, so sparsity needs no bookkeeping."""

import numpy as np

from nsjax.lanes import Matrix, Real, Vector, is_zero


class Factor:
    """`L'DL` of a matrix's lower triangle. Leaves go first, so a tree has no fill-in (Featherstone, 2005)."""

    def __init__(self, matrix: Matrix) -> None:
        remaining = np.array(matrix, object)
        self.inverse_diagonal = np.zeros(len(matrix), object)
        self.lower: list[dict[int, Real]] = [{} for _ in matrix]
        for k in reversed(range(len(matrix))):
            self.inverse_diagonal[k] = 1 / remaining[k, k]
            coupled = [i for i in range(k) if not is_zero(remaining[k, i])]
            for place, i in enumerate(coupled):
                self.lower[k][i] = remaining[k, i] * self.inverse_diagonal[k]
                columns = coupled[: place + 1]
                remaining[i, columns] -= self.lower[k][i] * remaining[k, columns]

    def solve(self, vector: Vector) -> Vector:
        x = self._eliminate(vector) * self.inverse_diagonal
        for k, row in enumerate(self.lower):
            for i, entry in row.items():
                x[k] -= entry * x[i]
        return x

    def inverse_form(self, vector: Vector) -> Real:
        """`vector @ solve(vector)`, at half the work."""
        return self._eliminate(vector) ** 2 @ self.inverse_diagonal

    def _eliminate(self, vector: Vector) -> Vector:
        x = np.array(vector, object)
        for k in reversed(range(len(x))):
            for i, entry in self.lower[k].items():
                x[i] -= entry * x[k]
        return x
