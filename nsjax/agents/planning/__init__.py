"""Agents that search a planning model."""
