"""A grid's exact model in the form of Gymnasium's `P`."""

from nsjax.envs.tabular import Transitions

Table = dict[int, dict[int, list[tuple[float, int, float, bool]]]]
"""`[state][action]` lists each outcome's probability, next state, reward and termination."""


def table_of(transitions: Transitions) -> Table:
    """A cell that ends the episode has one entry."""
    columns = (column.tolist() for column in transitions)
    table = {}
    for cell, parts in enumerate(zip(*columns, strict=True)):
        rows = [list(zip(*row, strict=True)) for row in zip(*parts, strict=True)]
        absorbs = all(outcome[1:] == (cell, 0, True) for row in rows for outcome in row)
        table[cell] = {
            action: [(1.0, cell, 0.0, True)] if absorbs else row for action, row in enumerate(rows)
        }
    return table
