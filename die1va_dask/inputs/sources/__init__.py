"""The kinds of input, behind one interface."""
