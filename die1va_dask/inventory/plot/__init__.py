"""A plot's inventory: each tree's name and size, the totals, and how far to trust them."""
