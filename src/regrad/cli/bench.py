"""`regrad bench`"""
from regrad.cli.running import make_app
app = make_app("x")
