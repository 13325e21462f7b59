"""The network that corrects the linear estimate."""
