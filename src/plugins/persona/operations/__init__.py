"""Work that spans the parts and that any door may ask for."""
