"""The Store, and the handles through which records are read and written."""
