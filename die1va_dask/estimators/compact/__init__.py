"""The compact method: a few features for all species together."""
