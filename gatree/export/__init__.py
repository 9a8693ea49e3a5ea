"""What a fitted tree is turned into: text, code, plots and files."""
