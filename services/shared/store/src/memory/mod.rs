//! What the memory service keeps.

pub mod consolidations;
pub mod forgotten;
pub mod proposals;
pub mod trusted_skills;
