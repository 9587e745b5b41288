"""UDP, ping and ARP on gigabit Ethernet. See docs/ethernet.md."""
