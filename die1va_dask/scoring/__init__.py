"""The loss of feature subsets, and the fitted voters that go with it."""
