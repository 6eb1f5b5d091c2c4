//! The durable agent loop and its model providers.
