//! Decides who answers each message, and keeps the reason.
