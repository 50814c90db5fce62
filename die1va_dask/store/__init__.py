"""The declared schemas, and safe writing."""
