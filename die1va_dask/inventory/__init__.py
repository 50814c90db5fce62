"""What users take away for their trees: names from a saved model, and QSMs from scans."""
