"""Run a command beside a two-node Ray cluster."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

# Without a cluster file in its home, Ray's head asks cloud metadata services where it runs, even with statistics off.
home = tempfile.TemporaryDirectory()
Path(home.name, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
os.environ |= {
    "HOME": home.name,
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # which means: use 127.0.0.1
    "RAY_worker_niceness": "0",  # or other tests starve the workers
    "RAY_AUTH_MODE": "disabled",
}

from ray.cluster_utils import Cluster  # noqa: E402

node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 100_000_000}
cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
try:
    cluster.add_node(**node)
    status = subprocess.run([*sys.argv[1:], "--ray", cluster.address], check=False).returncode
finally:
    cluster.shutdown()
sys.exit(status)
