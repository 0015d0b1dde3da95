"""What tests share: the oracles, and the optional published models."""
