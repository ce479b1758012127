"""Which IP addresses belong to the public web."""

from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")


def is_public(address: str) -> bool:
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
    """The address that a canonical URL's host spells out, if it does."""
    if host.startswith("["):
        return host[1:-1]
    return host if host.rpartition(".")[2].isdigit() else None


def is_plainly_private(host: str) -> bool:
    """As far as that shows without a look-up."""
    if address := literal_address(host):
        return not is_public(address)
    return "." not in host.rstrip(".") or host.rstrip(".").endswith(".localhost")
