"""Fitting what `models.trust` holds. Only a final model pays for it, and no fold of a study."""
