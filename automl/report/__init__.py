"""What users see of a search."""
