"""Who is talking: the persona and style files, and advice on them."""
