"""The public calls: they check arguments, call the other parts and present the result."""
