"""`skagent.algos`."""
