"""Boards, toolchains, cross-building, emulation, bundles and deployment."""
