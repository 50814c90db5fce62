"""Rankings of features by what they alone, or with those before them, say of the class."""
