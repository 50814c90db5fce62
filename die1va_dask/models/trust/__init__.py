"""Knowing when not to name: how typical a tree is, and what a model cannot rule out."""
