"""Checks of an installation and a cell. None of them moves anything."""
