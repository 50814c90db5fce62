"""Which columns of a feature table are features."""
