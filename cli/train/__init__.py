"""Train, score and run depth-completion networks."""

from ..program import Program

main = Program("panotrain", __doc__)
