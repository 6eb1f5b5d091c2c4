//! Guildhall's gRPC services and stored messages.
