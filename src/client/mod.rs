//! Calls a server's API.
