//! Guided set-up. It calls the gRPC APIs as the operator; the CLI and the console only ask and show.
