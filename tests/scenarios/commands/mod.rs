//! The command line itself: its help, its progress and its reference.
