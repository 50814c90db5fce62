"""What the trees without a field name probably are, given how the model did on held-out ones."""
