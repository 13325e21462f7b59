"""Running plans on devices: from a plan to a take."""
