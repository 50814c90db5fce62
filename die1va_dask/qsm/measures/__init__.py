"""What is measured on a model: branches, distributions and the crown."""
