"""Saving runs and policies, resuming a run, and loading a policy."""

from nsjax.checkpoints.storage import load_notes, load_policy, resume, save

FILE_NAME = "checkpoint.npz"
"""In the folder of a run of `nsjax train`."""

__all__ = ["FILE_NAME", "load_notes", "load_policy", "resume", "save"]
