"""The lines of a failed command to one cause. Pure, apart from reading the rules."""
