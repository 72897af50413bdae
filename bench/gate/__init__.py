"""What the gate before the decoder saves, and whether it costs an event."""
