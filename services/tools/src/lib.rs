//! Runs agents' tool calls under their policy, and keeps receipts.
