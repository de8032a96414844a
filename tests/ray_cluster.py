"""Run a command beside a two-node Ray cluster. Start it in a new network namespace, where only loopback exists."""

import fcntl
import os
import socket
import struct
import subprocess
import sys

SIOCSIFFLAGS, IFF_UP = 0x8914, 1

if [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))]:
    sys.exit("this must run in a network namespace of its own")
with socket.socket() as control:
    fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_AUTH_MODE": "disabled"}

from ray.cluster_utils import Cluster  # noqa: E402

node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 100_000_000}
cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
try:
    cluster.add_node(**node)
    status = subprocess.run([*sys.argv[1:], "--ray", cluster.address], check=False).returncode
finally:
    cluster.shutdown()
sys.exit(status)
