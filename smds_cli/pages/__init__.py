"""What a page is: its spelling, its masks, its kind, and the patterns that name it."""
