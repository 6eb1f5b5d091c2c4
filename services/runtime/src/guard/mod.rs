//! Rules on what goes into a turn and what comes out of it, which hold whatever the model says.

pub mod idle;
pub mod leaks;
pub mod markup;
pub mod provenance;
pub mod receipts;
pub mod reply;
pub mod steps;
pub mod suspicion;
