"""What earlier releases stored and offered, which today's code must still read and offer."""
