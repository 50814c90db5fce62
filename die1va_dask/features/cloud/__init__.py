"""The shape features, which are measured on a tree's points and need no cylinder model."""
