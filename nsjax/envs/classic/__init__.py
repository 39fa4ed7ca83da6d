"""Gymnasium's classic control. A physical state is a tuple of scalars, which vectorises best."""
