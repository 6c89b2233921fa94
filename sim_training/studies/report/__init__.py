"""Tables and plots of a sweep's results."""
