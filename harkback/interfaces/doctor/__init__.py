"""`harkback doctor`: whether each connected agent really has its memory, and if not, why."""
