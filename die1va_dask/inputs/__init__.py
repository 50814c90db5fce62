"""From paths and labels to a feature store."""
