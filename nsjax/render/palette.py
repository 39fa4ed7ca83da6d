"""The colors that the built-in drawings share."""

INK = "#2b3440"
FAINT = "#c9d1da"
BODY = "#2f7fc1"
LIMB = "#f09a36"
GOAL = "#35a162"
DANGER = "#d64545"
GROUND = "#e6eef5"
