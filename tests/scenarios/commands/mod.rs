//! The command line itself: its help, its progress, its reference and its service.

mod help;
mod progress;
mod reference;
mod service;
