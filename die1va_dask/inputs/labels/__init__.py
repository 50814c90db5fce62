"""Reading labels, and joining them to trees."""
