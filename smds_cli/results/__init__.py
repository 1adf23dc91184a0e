"""What each command returns. Plain data that imports quickly and encodes as JSON."""
