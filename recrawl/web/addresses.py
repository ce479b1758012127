"""Tells which IP addresses and hosts belong to the public web."""

from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")


def is_public(address: str) -> bool:
    """Whether an address is public. An IPv6 address that wraps an IPv4 one is judged by that."""
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        if ip in _NAT64:
            ip = IPv4Address(int(ip) & 0xFFFFFFFF)
        elif embedded := ip.ipv4_mapped or ip.sixtofour:
            ip = embedded
        elif ip not in _GLOBAL_UNICAST:
            return False
    return ip.is_global and not ip.is_multicast


def literal_address(host: str) -> str | None:
    """Return the IP address that a canonical URL's host spells out, or None if it is a name."""
    if host.startswith("["):
        return host[1:-1]
    return host if host.rpartition(".")[2].isdigit() else None


def is_plainly_private(host: str) -> bool:
    """Whether a host is private in a way that shows without a DNS look-up."""
    if address := literal_address(host):
        return not is_public(address)
    return "." not in host.rstrip(".") or host.rstrip(".").endswith(".localhost")
