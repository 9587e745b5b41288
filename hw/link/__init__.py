"""The link between a host and a core: transport, protocol, self-test. See docs/link.md."""
