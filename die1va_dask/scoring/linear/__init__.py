"""Linear members: a support vector machine and the linear discriminant."""
