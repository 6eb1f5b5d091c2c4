//! Guildhall's gRPC services and stored messages.

mod time;
mod typed;

pub use prost_types::Timestamp;
pub use time::{instant, now, stamp};

/// Every proto file, for gRPC reflection.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

/// The full name of every gRPC service, one a line.
pub const SERVICES: &str = include_str!(concat!(env!("OUT_DIR"), "/services.txt"));

macro_rules! packages {
    ($($package:ident),*) => {$(
        #[allow(clippy::all, clippy::allow_attributes_without_reason, reason = "generated code")]
        pub mod $package {
            pub mod v1 {
                include!(concat!(env!("OUT_DIR"), "/guildhall.", stringify!($package), ".v1.rs"));
            }
            pub use v1::*;
        }
    )*};
}

packages!(common, gateway, memory, router, runtime, scorer, tools, workflow);
