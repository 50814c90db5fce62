"""The `die1va` command: parsing and printing. Heavy imports wait until a command runs."""
