"""A real Ray cluster of two cores on loopback. It prints its address, and lives until standard input closes."""

import os
import sys

ENVIRONMENT = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}  # The second means loopback.

if __name__ == "__main__":
    os.environ |= ENVIRONMENT
    import ray
    from ray._private.node import Node

    # Even with dashboard and statistics off, this process asks which cloud it is in, and reports to Ray's makers.
    assert callable(Node.start_api_server)
    Node.start_api_server = lambda *_, **__: None
    cluster = ray.init(
        "local", num_cpus=2, include_dashboard=False, object_store_memory=100_000_000, _node_ip_address="127.0.0.1"
    )
    print(cluster.address_info["gcs_address"], flush=True)
    sys.stdin.read()
    ray.shutdown()
