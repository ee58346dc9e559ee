"""Turn RGB-D datasets into caches of sparse depth, and see what is in them."""

from ..program import Program

main = Program("panosynth", __doc__)
