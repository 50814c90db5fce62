"""Columns of a field sheet as features, be they numbers or categories."""
