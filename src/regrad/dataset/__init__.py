"""The REGRAD dataset: generator, reader and writer."""
