//! Chat platform connections, delivery and the HTTP API.
