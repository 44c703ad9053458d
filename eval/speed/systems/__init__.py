"""Harkback and each peer, behind one small interface."""
