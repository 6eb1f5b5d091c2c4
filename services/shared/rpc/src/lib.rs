//! What every service shares at its gRPC edge: layers, auth, telemetry and shutdown.
