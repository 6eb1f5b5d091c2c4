//! What services share in Redis: queues, leases, turns and config versions.
