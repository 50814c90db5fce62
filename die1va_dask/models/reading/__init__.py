"""Reading a fitted model: its traits, and what each does for a tree's name."""
