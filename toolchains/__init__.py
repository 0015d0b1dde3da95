"""One TOML file for each toolchain; `armlet.cross.toolchain` reads them."""
