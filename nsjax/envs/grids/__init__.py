"""Grid worlds with slippery moves."""
