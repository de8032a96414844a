"""Keeping a simulation away from real robots.

There are three fences, because a robot may be on this computer and on any domain: shared memory as the only
transport, a domain other than the shell's, and a namespace around every name, the controllers' included.
"""

import fcntl
import os
import socket
from contextlib import ExitStack, suppress
from pathlib import Path

from regrad.core.errors import RegradError

NAMESPACE = "/regrad_sim"
DOMAINS = range(81, 101)
SHARED_MEMORY = Path("/dev/shm")
FIRST_PORT, PORTS_EACH = 7400, 250  # of the domains, by the DDS standard

reservation = ExitStack()


def claim(domain: int, role: str = "simulation") -> socket.socket:
    """A lock that lasts as long as the returned object or its process: a name in Linux's abstract namespace."""
    lock = socket.socket(socket.AF_UNIX)
    try:
        lock.bind(f"\0regrad-{role}-{domain}")
    except OSError as error:
        lock.close()
        raise RegradError(f"another simulation is running on domain {domain}") from error
    return lock


def reserve_domain() -> int:
    """Until this process ends or reserves again. The bridge's claim comes seconds later, and lapses in a restart."""
    reservation.close()
    for domain in DOMAINS:
        if not _is_the_shells(domain):
            with suppress(RegradError):
                claim(domain).close()
                reservation.enter_context(claim(domain, "launch"))
                return domain
    raise RegradError(f"the limit is {len(DOMAINS) - 1} simulations at once")


def remove_dead_ports(domain: int, folder: Path = SHARED_MEMORY) -> None:
    """A killed process can leave Fast DDS's port so broken that no later node on the domain finds another.

    A port is in use while some process holds one of its lock files.
    """
    for number in range(FIRST_PORT + PORTS_EACH * domain, FIRST_PORT + PORTS_EACH * (domain + 1)):
        port = folder / f"fastrtps_port{number}"
        with suppress(OSError), ExitStack() as held:
            locks = [path for kind in ("el", "sl") if (path := Path(f"{port}_{kind}")).exists()]
            for lock in locks:
                fcntl.flock(held.enter_context(lock.open()), fcntl.LOCK_EX | fcntl.LOCK_NB)
            for path in (port, folder / f"sem.{port.name}_mutex", *locks):
                path.unlink(missing_ok=True)


def running_domain() -> int:
    """That of the one simulation that is running, or of several the one on the shell's domain."""
    running = []
    for domain in DOMAINS:
        try:
            claim(domain).close()
        except RegradError:
            running.append(domain)
    if not running:
        raise RegradError("no simulation is running; start one with `regrad-ros up`")
    if len(chosen := [domain for domain in running if _is_the_shells(domain)] or running) > 1:
        raise RegradError(f"simulations are running on the domains {running}; choose one with ROS_DOMAIN_ID")
    return chosen[0]


def _is_the_shells(domain: int) -> bool:
    return str(domain) == os.environ.get("ROS_DOMAIN_ID", "").strip().lstrip("0")


def environment(domain: int) -> dict[str, str]:
    profile = str(Path(__file__).with_name("shared_memory.xml"))
    return {
        "ROS_DOMAIN_ID": str(domain),
        "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
        "FASTRTPS_DEFAULT_PROFILES_FILE": profile,
        "FASTDDS_DEFAULT_PROFILES_FILE": profile,
        # Any other value of these makes the middleware add a UDP transport.
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",
        "ROS_LOCALHOST_ONLY": "",
        "ROS_STATIC_PEERS": "",
        "ROS_DISCOVERY_SERVER": "",
        "FASTDDS_ENVIRONMENT_FILE": "",
    }
