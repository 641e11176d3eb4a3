"""Which log is which, and log facts merged with the farm's rows. No I/O."""
