"""One TOML file for each board; `armlet.cross.board` reads them."""
