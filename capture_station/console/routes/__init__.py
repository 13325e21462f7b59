"""What the page can ask for. Each module's `routes` makes the router of one screen."""
