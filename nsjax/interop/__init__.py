"""Shells that show nsjax to other libraries. Import the one that you need: each loads its library."""
