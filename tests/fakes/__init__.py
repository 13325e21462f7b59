"""The far ends of the wires. Each puts a simulated device behind a real device's protocol."""
