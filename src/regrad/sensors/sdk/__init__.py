"""The vendors' SDKs, run as a process of their own by `regrad.sensors.camera`.

That process may be another Python, so this package imports only the standard library, NumPy and an SDK.
"""
