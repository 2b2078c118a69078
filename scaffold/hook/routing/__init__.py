"""Make the routed variant's decisions. The hook imports this package, so it must load quickly."""
