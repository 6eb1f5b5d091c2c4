//! The console's sign-ins.
