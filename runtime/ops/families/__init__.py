"""Armlet's own ops, a module for each family."""
