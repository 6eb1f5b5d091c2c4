//! Guildhall's gRPC services and stored messages.

pub use prost_types::Timestamp;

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

/// The present time, as stored messages carry it.
pub fn now() -> Timestamp {
    std::time::SystemTime::now().into()
}

/// The id of the turn that a message gives an agent. A caller can work it out, and listen, before routing.
pub fn turn_id(message_id: &str, agent_id: &str) -> String {
    format!("{message_id}/{agent_id}")
}

impl common::Turn {
    /// `<channel>:<id>` of whoever sent the message that it goes back to.
    pub fn person(&self) -> Option<String> {
        self.sender.as_ref().map(|sender| format!("{}:{}", self.channel, sender.id))
    }
}

impl runtime::Exchange {
    /// The first person who spoke in it, or on whose behalf it was, as `<channel>:<id>`. Code and agents are not people.
    pub fn person(&self) -> Option<&str> {
        let mut speakers = self.inputs.iter().flat_map(|input| [input.speaker.as_str(), &input.on_behalf_of]);
        speakers.find(|speaker| !speaker.is_empty() && !speaker.starts_with("agent:"))
    }
}
