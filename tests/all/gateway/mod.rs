//! The daemon, the proxy, compact mode and what operators watch.
