"""The geometry of the crown."""
