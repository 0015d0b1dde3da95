"""Accelerators, one folder each. `armlet.runtime.load_delegate` finds them by that name."""
