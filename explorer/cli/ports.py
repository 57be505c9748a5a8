"""Finding a port to listen on."""

import ipaddress
import socket

from explorer.errors import UserError


def free_port(host: str, port: int | None, first: int) -> tuple[int, bool]:
    """`port`, or else the first free from `first`; and whether the host is a loopback address."""
    family, reason = socket.AF_INET6 if ":" in host else socket.AF_INET, ""
    for candidate in [port] if port else range(first, first + 100):
        try:
            with socket.create_server((host, candidate), family=family) as probe:
                return candidate, ipaddress.ip_address(probe.getsockname()[0]).is_loopback
        except OSError as error:
            reason = str(error.strerror).partition(" (")[0]
    raise UserError(
        f"Cannot listen on {host}, port {port or first} ({reason}); choose another --port or "
        "--host."
    )
