"""Tables in, and the declared stores out."""
