//! Tokens, OAuth and the admin API.
