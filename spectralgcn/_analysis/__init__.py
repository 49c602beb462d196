"""What a spectrum or a filter can tell about a graph and its signals."""
