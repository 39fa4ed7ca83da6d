"""The one non-stationary environment, and running agents in it. It knows no particular dynamics."""
