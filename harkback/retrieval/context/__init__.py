"""Turn hits into a block of quoted text for a prompt."""
