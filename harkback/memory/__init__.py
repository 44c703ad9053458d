"""What agents keep, and the Store that fronts it."""
