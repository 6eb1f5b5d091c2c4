//! Rules on what goes into a turn and what comes out of it, which hold whatever the model says.

pub mod idle;
pub mod leaks;
pub mod provenance;
pub mod receipts;
pub mod suspicion;
