//! What changes under running work, or is left out by a caller: none of it lifts a limit or strands a message.

mod audiences;
mod clock;
mod departures;
mod rooms;
mod unusable;
