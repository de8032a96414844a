"""Keeping scenes and whole tasks on disk."""
